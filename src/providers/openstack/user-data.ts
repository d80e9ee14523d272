import type { Fault } from "../../kit/index.js";

/** Nova's limit, in characters of base64. */
export const MAX_USER_DATA = 65535;

/** Encodes user data as base64 for Nova. As in upstream, user data that is already base64 is not encoded again. */
export function encodeUserData(userData: Buffer = Buffer.alloc(0)): string {
  const text = userData.toString().replace(/[\r\n]/g, "");
  return text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text) ? text : userData.toString("base64");
}

export function userDataFaults(userData: Buffer | undefined): Fault[] {
  const { length } = encodeUserData(userData);
  if (length <= MAX_USER_DATA) return [];
  return [
    { path: ["secret", "userData"], message: `has ${length} characters as base64; the limit is ${MAX_USER_DATA}` },
  ];
}

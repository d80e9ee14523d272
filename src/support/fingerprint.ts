import { createHash } from "node:crypto";

/** Hashes JSON-like data into a short key, which does not reveal the secrets that the data may hold. */
export function fingerprint(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("base64url");
}

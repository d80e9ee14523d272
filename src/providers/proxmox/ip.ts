/** IP addresses as numbers, for counting through a range. */
import { isIPv4 } from "node:net";
import { Address4, Address6 } from "ip-address";

export type Family = "ipv4" | "ipv6";

export const FAMILIES = ["ipv4", "ipv6"] as const;

export function numberOf(address: string): bigint {
  return (isIPv4(address) ? new Address4(address) : new Address6(address)).bigInt();
}

export function addressOf(family: Family, number: bigint): string {
  return (family === "ipv4" ? Address4 : Address6).fromBigInt(number).correctForm();
}

/** The first and the last address of the subnet that holds `address`. */
export function subnetOf(address: string, prefixLength: number): [bigint, bigint] {
  const size = 1n << BigInt((isIPv4(address) ? 32 : 128) - prefixLength);
  const first = (numberOf(address) / size) * size;
  return [first, first + size - 1n];
}

export function isLinkLocal(address: string): boolean {
  return /^(169\.254\.|fe[89ab].:)/i.test(address);
}

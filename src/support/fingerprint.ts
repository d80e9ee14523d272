import { createHash } from "node:crypto";

/** A short key for JSON-like data that may hold secrets. */
export function fingerprint(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("base64url");
}

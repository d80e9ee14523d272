/** Explains why a request got no usable response, and tells whether the request may have taken effect. */

import { MIB } from "../units.js";
import { MAX_HEADER_BYTES } from "./body.js";
import { ProxyRefusal } from "./routes.js";
import { TransportError, type WireRequest } from "./types.js";

/**
 * Messages use these words and not Node's codes, because Gardener takes ENOTFOUND for a configuration problem and stops
 * retrying the Shoot.
 */
const UNSENT: Record<string, string> = {
  ENOTFOUND: "the host name did not resolve",
  EAI_AGAIN: "the host name did not resolve",
  ECONNREFUSED: "the connection was refused",
};
/** Node's codes for TLS failures. It uses UNSPECIFIED for any certificate error that it has no name for. */
const TLS_CODE = /CERT|SIGNATURE|_SSL_|_OSSL_|_TLS_|EPROTO|INVALID_CA|INVALID_PURPOSE|PATH_LENGTH|UNSPECIFIED/;
/** The TLS error for data that was damaged in transit. It can occur after the server has received the request. */
const DAMAGED = /BAD_RECORD_MAC/;
const WEAK = /[\w ]+ too (weak|small)/;

export function explain(caught: unknown, request: WireRequest): TransportError {
  if (caught instanceof TransportError) return caught;
  if (caught instanceof ProxyRefusal) {
    return new TransportError(caught.passing ? "unsent" : "rejected", request, caught.message);
  }
  const { code = "", syscall, message } = caught as NodeJS.ErrnoException;
  if (code === "HPE_HEADER_OVERFLOW") return tooLarge(request, "header", MAX_HEADER_BYTES);
  if (TLS_CODE.test(code) && !DAMAGED.test(code)) {
    const weakness = WEAK.exec(message)?.[0];
    const advice = `${weakness}; RSA and DH keys need 2048 bits, and signatures SHA-256`;
    return new TransportError("rejected", request, weakness ? `TLS failed: ${advice}` : `TLS failed (${code})`);
  }
  const unsent = UNSENT[code] ?? (syscall === "connect" ? `no connection could be made (${code})` : undefined);
  if (unsent) return new TransportError("unsent", request, unsent);
  return new TransportError("lost", request, `the connection broke before the answer (${code || "no reason given"})`);
}

export function tooLarge(request: WireRequest, part: "body" | "header", maxBytes: number): TransportError {
  const reason = `the answer is too large: its ${part} has over ${maxBytes / MIB} MiB`;
  return new TransportError("lost", request, reason, { lasting: true });
}

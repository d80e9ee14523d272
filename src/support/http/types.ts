import { brand } from "../brand.js";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

export interface TlsOptions {
  /** PEM certificates that replace the system's roots. */
  ca?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  /** Skips the verification of the server's certificate. */
  insecure?: boolean | undefined;
}

export interface TransportOptions extends TlsOptions {
  /** How long an unused connection is kept. Set it for a server that closes them within 30 s and does not say so. */
  idleMs?: number | undefined;
}

export interface WireRequest {
  method: Method;
  url: URL;
  headers: Record<string, string>;
  body?: string | Buffer | undefined;
  /** For the whole exchange, body included. */
  timeoutMs: number;
}

export interface HttpResponse {
  status: number;
  statusText: string;
  /** Names are in lower case. */
  headers: Record<string, string | undefined>;
  text: string;
}

/** One exchange on the wire, with no retry. Any status is an answer; no answer is a TransportError. */
export interface Transport {
  exchange(request: WireRequest, signal?: AbortSignal): Promise<HttpResponse>;
  close(): void;
}

/**
 * - `unsent`: no connection was made, so the request had no effect.
 * - `lost`: the request may have had its effect.
 * - `rejected`: like `unsent`, but always lasting (a certificate, the proxy's refusal).
 */
export type TransportFailure = "unsent" | "lost" | "rejected";

/** A request without an answer that can be used. It holds no header, body or query, so it is safe to log. */
export class TransportError extends Error {
  readonly failure: TransportFailure;
  /** It will not pass by itself, so not even a read is sent again. */
  readonly lasting: boolean;

  constructor(
    failure: TransportFailure,
    request: Pick<WireRequest, "method" | "url">,
    reason: string,
    { lasting = failure === "rejected" }: { lasting?: boolean } = {},
  ) {
    super(`${request.method} ${request.url.origin}${request.url.pathname}: ${reason}`);
    this.failure = failure;
    this.lasting = lasting;
  }
}

brand(TransportError, "TransportError");

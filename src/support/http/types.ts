import { brand } from "../brand.js";

/** The HTTP methods that the client can send. */
export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** How an HTTP client verifies the server, and identifies itself, over TLS. */
export interface TlsOptions {
  /** The CA certificates to trust, in PEM format. They replace the system's root certificates. */
  ca?: string | undefined;
  /** The client certificate, in PEM format, for a server that requires one. */
  cert?: string | undefined;
  /** The private key of `cert`, in PEM format. */
  key?: string | undefined;
  /** Skips the verification of the server's certificate. */
  insecure?: boolean | undefined;
}

/** The connection settings of an HTTP client. */
export interface TransportOptions extends TlsOptions {
  /**
   * How long an idle connection stays open. Default: 30 s. Lower it for a server that closes idle connections sooner
   * without announcing that.
   */
  idleMs?: number | undefined;
}

export interface WireRequest {
  method: Method;
  url: URL;
  headers: Record<string, string>;
  body?: string | Buffer | undefined;
  /** The timeout for the whole exchange, including reading the response's body. */
  timeoutMs: number;
}

/** An HTTP response, with its body already read. */
export interface HttpResponse {
  status: number;
  statusText: string;
  /** The response's headers, with their names in lower case. */
  headers: Record<string, string | undefined>;
  /** The body, decoded as UTF-8. */
  text: string;
}

/** Sends one request, with no retry. It returns a response of any status, and throws a TransportError if none comes. */
export interface Transport {
  exchange(request: WireRequest, signal?: AbortSignal): Promise<HttpResponse>;
  close(): void;
}

/**
 * How far a failed request got.
 *
 * - `unsent`: no connection was made, so the request had no effect.
 * - `lost`: the request may have taken effect.
 * - `rejected`: like `unsent`, but a retry cannot help, as with a bad certificate or a proxy that denies access.
 */
export type TransportFailure = "unsent" | "lost" | "rejected";

/** The error for a request that got no usable response. It holds no header, body or query, so it is safe to log. */
export class TransportError extends Error {
  readonly failure: TransportFailure;
  /** True if the failure will not pass by itself, so that not even a read is retried. */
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

import { type Clock, SECOND } from "../clock.js";
import { createLanes } from "./lanes.js";
import { redirected } from "./redirects.js";
import { type HttpResponse, type Method, type Transport, TransportError, type WireRequest } from "./types.js";

const ATTEMPTS = 5;
const FIRST_BACKOFF_MS = SECOND / 2;
/** A longer Retry-After fails the call instead of holding one of the controller's workers. */
const MAX_RETRY_AFTER_MS = 60 * SECOND;
const TIMEOUT_MS = 60 * SECOND;
const MAX_IN_FLIGHT_PER_LANE = 16;
/** 498 is what some rate limiters in front of OpenStack answer. */
const RATE_LIMITED = [429, 498];
/** The reason that an error message gives for a rate-limited response that has no error text of its own. */
export const RATE_LIMIT_REACHED = "a rate limit is reached";

/** The query parameters of a request, by name. */
export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;

/** A request for `HttpClient.send`. */
export interface HttpRequest {
  /** The name of the cloud's service, such as `nova`. It becomes the `service` label of the metrics. */
  service: string;
  /**
   * The queue that the request joins. Each lane has at most 16 requests in flight, so give a separate lane to anything
   * that can hang on its own, such as one node of a cluster. Default: `service`.
   */
  lane?: string | undefined;
  method: Method;
  /** The absolute URL. Build its path with the `path` tag if the path includes IDs or names. */
  url: string;
  /** Query parameters, which the client encodes. An array repeats its key, and an undefined value is left out. */
  query?: Query | undefined;
  headers?: Record<string, string> | undefined;
  /** A value to send as the JSON body. It also sets the content type, and overrides `body`. */
  json?: unknown;
  /** A body to send as it is. Set its content type in `headers`. */
  body?: string | Buffer | undefined;
  /** Whether it is harmless to send the request twice, which allows more retries. Default: true only for GET. */
  repeatable?: boolean | undefined;
  /**
   * Whether a response is a temporary failure, after which a repeatable request is retried. Default: status 408, and
   * any 5xx except 501.
   */
  isTransient?: ((response: HttpResponse) => boolean) | undefined;
  /** How often the request is sent at most, including the first time. Default: 5. */
  attempts?: number | undefined;
  /** The timeout of each attempt. Default: 60 s. */
  timeoutMs?: number | undefined;
}

/**
 * An HTTP client for a cloud's API, from `Runtime.createHttpClient`. It reuses connections, follows the proxy
 * variables, retries with back-off where that is safe, and counts each request in the driver's metrics.
 */
export interface HttpClient {
  /**
   * Sends a request, and returns the last response whatever its status. If there is no usable response, as after a
   * timeout or a redirect to another host, it throws a TransportError, which `DriverError.from` converts.
   *
   * A repeatable request is retried after any temporary failure. Any other request is retried only if it is known to
   * have had no effect, and it ignores `signal` once it has been sent. Otherwise a canceled write could take effect
   * after the next call has looked for it.
   */
  send(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse>;
  /** Closes the client's connections. Call it from the `close` of the provider's connection. */
  close(): void;
}

/** One HTTP request that was sent, for the metrics. `status` is undefined if no response came. */
export interface Exchange {
  service: string;
  status: number | undefined;
  seconds: number;
}

export interface HttpClientOptions {
  transport: Transport;
  clock: Clock;
  observe(exchange: Exchange): void;
}

export function isRateLimited(response: HttpResponse): boolean {
  return RATE_LIMITED.includes(response.status);
}

export function isServerError({ status }: HttpResponse): boolean {
  return status === 408 || (status >= 500 && status !== 501);
}

/**
 * A template tag that builds a URL path. It percent-encodes each interpolated value, so that an ID cannot add segments
 * or a query. It throws a RangeError for a value that is empty, "." or "..".
 */
export function path(literals: TemplateStringsArray, ...values: (string | number)[]): string {
  const segments = values.map((value) => encodeURIComponent(value));
  // URL parsers resolve "." and "..", even if encoded, so the request would reach the parent resource.
  if (segments.some((segment) => /^\.{0,2}$/.test(segment))) throw new RangeError("an ID is empty or only dots");
  return String.raw({ raw: literals }, ...segments);
}

export function createHttpClient({ transport, clock, observe }: HttpClientOptions): HttpClient {
  const lanes = createLanes(MAX_IN_FLIGHT_PER_LANE);

  async function exchange(service: string, wire: WireRequest, signal?: AbortSignal): Promise<HttpResponse> {
    const began = clock.now();
    let response: HttpResponse | undefined;
    try {
      response = await transport.exchange(wire, signal);
      return response;
    } finally {
      observe({ service, status: response?.status, seconds: (clock.now() - began) / SECOND });
    }
  }

  async function attempt(request: HttpRequest, first: WireRequest, signal: AbortSignal): Promise<HttpResponse> {
    const { service, lane = service } = request;
    const onWire = isRepeatable(request) ? signal : undefined;
    for (let wire = first, count = 1; ; count++) {
      const response = await lanes.run(lane, signal, () => exchange(service, wire, onWire));
      const next = redirected(wire, response, count);
      if (!next) return response;
      wire = next;
    }
  }

  return {
    async send(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
      const { isTransient = isServerError, attempts = ATTEMPTS } = request;
      const repeatable = isRepeatable(request);
      const wire = toWire(request);
      for (let count = 1; ; count++) {
        let pauseMs = FIRST_BACKOFF_MS * 2 ** (count - 1) * (0.5 + Math.random());
        try {
          const response = await attempt(request, wire, signal);
          const retry = isRateLimited(response) || (repeatable && isTransient(response));
          pauseMs = Math.max(pauseMs, retryAfterMs(response, clock.now()));
          if (!retry || count >= attempts || pauseMs > MAX_RETRY_AFTER_MS) return response;
        } catch (error) {
          const failure = error instanceof TransportError && !error.lasting ? error.failure : undefined;
          if (count >= attempts || !(failure === "unsent" || (failure === "lost" && repeatable))) throw error;
        }
        await clock.sleep(pauseMs, signal);
      }
    },
    close: (): void => transport.close(),
  };
}

export function isRepeatable({ method, repeatable }: Pick<HttpRequest, "method" | "repeatable">): boolean {
  return repeatable ?? method === "GET";
}

function toWire({ method, url, query = {}, headers, json, body, timeoutMs = TIMEOUT_MS }: HttpRequest): WireRequest {
  const target = new URL(url);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) target.searchParams.append(name, String(value));
  }
  return {
    method,
    url: target,
    headers: {
      "user-agent": "mcm-driver",
      accept: "application/json",
      ...(json !== undefined && { "content-type": "application/json" }),
      ...headers,
    },
    body: json === undefined ? body : JSON.stringify(json),
    timeoutMs,
  };
}

function retryAfterMs({ headers }: HttpResponse, now: number): number {
  const value = headers["retry-after"] ?? headers["x-ratelimit-retry-after"] ?? headers["x-retry-after"] ?? "";
  return (Number.isNaN(Number(value)) ? Date.parse(value) - now : Number(value) * SECOND) || 0;
}

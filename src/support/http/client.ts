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
/** The reason for such an answer that gives none of its own. */
export const RATE_LIMIT_REACHED = "a rate limit is reached";

export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;

export interface HttpRequest {
  /** The `service` label of the metrics, such as `nova`. */
  service: string;
  /** What can hang on its own, such as a node. Each lane has its own bound on requests in flight. Default: `service`. */
  lane?: string | undefined;
  method: Method;
  url: string;
  /** Encoded here. An array repeats its key; undefined is left out. */
  query?: Query | undefined;
  headers?: Record<string, string> | undefined;
  json?: unknown;
  body?: string | Buffer | undefined;
  /** Whether sending it twice is harmless. Default: for GET only. */
  repeatable?: boolean | undefined;
  /** Whether an answer is a passing fault. Default: 408 and 5xx but 501. */
  isTransient?: ((response: HttpResponse) => boolean) | undefined;
  /** Default 5. */
  attempts?: number | undefined;
  /** Per attempt. Default 60 s. */
  timeoutMs?: number | undefined;
}

export interface HttpClient {
  /**
   * Returns the last answer, whatever its status, or throws a TransportError, as for a redirect that is not followed.
   *
   * A repeatable request is retried after any passing fault. Any other is sent again only when it is known to have had
   * no effect, and once on the wire it ignores `signal`: a write that was cut off could land after the next look.
   */
  send(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse>;
  close(): void;
}

/** One request on the wire, for the metrics. `status` is undefined when no answer came. */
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

/** Builds a path whose interpolated values stay one segment each: path`/servers/${id}`. */
export function path(literals: TemplateStringsArray, ...values: (string | number)[]): string {
  const segments = values.map((value) => encodeURIComponent(value));
  // URL parsers resolve these, encoded or not, and would reach the parent resource.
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

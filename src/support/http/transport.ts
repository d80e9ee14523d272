import http from "node:http";
import https from "node:https";
import { formatDuration } from "../duration.js";
import { abortable, withSignals } from "../signals.js";
import { MIB } from "../units.js";
import { MAX_BODY_BYTES, readBody } from "./body.js";
import { explain, tooLarge } from "./failures.js";
import { type Environment, proxyFor } from "./proxy.js";
import { createRoute, type Route } from "./routes.js";
import { type HttpResponse, type TlsOptions, type Transport, TransportError, type WireRequest } from "./types.js";

/** As in Go. Node's own limit is 16 KiB, which a token or a gateway's cookies can pass. */
const MAX_HEADER_BYTES = 10 * MIB;
/** What no header can hold, such as the line break at the end of a token that was read from a file. */
const NOT_IN_A_HEADER = /[^\t\x20-\x7e\x80-\xff]/g;

/** Node's own errors can hold the proxy's password, so none leaves this file. */
export function createTransport(tls: TlsOptions, env: Environment): Transport {
  const routes = new Map<string, Route>();

  function routeTo(url: URL): Route {
    const proxy = proxyFor(url, env);
    const key = `${url.protocol}${proxy}`;
    const route = routes.get(key) ?? createRoute(url.protocol === "https:", proxy, tls, env);
    routes.set(key, route);
    return route;
  }

  return {
    exchange(request: WireRequest, signal?: AbortSignal): Promise<HttpResponse> {
      return withSignals([signal], async (controller) => {
        const timer = setTimeout(() => controller.abort(), request.timeoutMs);
        try {
          // Node reports no abort while a request still waits for its tunnel.
          return await abortable(send(routeTo(request.url), request, controller.signal), controller.signal);
        } catch (caught) {
          signal?.throwIfAborted();
          if (!controller.signal.aborted) throw explain(caught, request);
          throw new TransportError("lost", request, `no answer within ${formatDuration(request.timeoutMs)}`);
        } finally {
          clearTimeout(timer);
        }
      });
    },
    close(): void {
      for (const { agent } of routes.values()) agent.destroy();
    },
  };
}

async function send({ agent, address }: Route, request: WireRequest, signal: AbortSignal): Promise<HttpResponse> {
  const { method, url, headers, body } = request;
  const options = { ...address(url), agent, method, signal, maxHeaderSize: MAX_HEADER_BYTES };
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    const outgoing = (options.protocol === "https:" ? https : http).request(options, resolve);
    outgoing.on("error", (error: NodeJS.ErrnoException) =>
      reject(error.code === "HPE_HEADER_OVERFLOW" ? tooLarge(request, "header", MAX_HEADER_BYTES) : error),
    );
    for (const [name, value] of Object.entries(headers)) outgoing.setHeader(name, value.replace(NOT_IN_A_HEADER, ""));
    if (body !== undefined) outgoing.setHeader("content-length", Buffer.byteLength(body));
    outgoing.setHeader("accept-encoding", "gzip").end(body);
  });
  const text = await readBody(response, url, signal);
  if (text === undefined) throw tooLarge(request, "body", MAX_BODY_BYTES);
  return {
    status: response.statusCode ?? 0,
    statusText: response.statusMessage ?? "",
    headers: Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, String(value)])),
    text,
  };
}

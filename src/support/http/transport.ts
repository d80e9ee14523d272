import http from "node:http";
import https from "node:https";
import type { Readable } from "node:stream";
import axios from "axios";
import { formatDuration } from "../duration.js";
import { abortable, withSignals } from "../signals.js";
import { MAX_BODY_BYTES, MAX_HEADER_BYTES, readBody } from "./body.js";
import { explain, tooLarge } from "./failures.js";
import { type Environment, proxyFor } from "./proxy.js";
import { createRoute, type Route } from "./routes.js";
import { type HttpResponse, type Transport, TransportError, type TransportOptions, type WireRequest } from "./types.js";

/** The only place that uses axios. Its errors hold the request's token and body, so none may leave this file. */
export function createTransport(options: TransportOptions, env: Environment): Transport {
  const routes = new Map<string, Route>();

  function routeTo(url: URL): Route {
    const proxy = proxyFor(url, env);
    const key = `${url.protocol}${proxy}`;
    const route = routes.get(key) ?? createRoute(url.protocol === "https:", proxy, options, env);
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
          if (!controller.signal.aborted)
            throw explain((axios.isAxiosError(caught) && caught.cause) || caught, request);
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
  /** Opens the request for axios, which has no setting for the size of headers or for the certificate of a proxy. */
  function open(options: http.RequestOptions, onAnswer: (answer: http.IncomingMessage) => void): http.ClientRequest {
    const way = address(url);
    const all = {
      ...options,
      ...way,
      agent,
      headers: { ...options.headers, ...way.headers },
      maxHeaderSize: MAX_HEADER_BYTES,
    };
    return (all.protocol === "https:" ? https : http).request(all, onAnswer);
  }
  const response = await axios.request<Readable>({
    method,
    url: url.href,
    headers: { ...headers, "accept-encoding": "gzip" },
    data: body,
    signal,
    // With `transport` and `proxy` set like this, axios follows no redirect and reads no proxy variable.
    transport: { request: open },
    proxy: false,
    responseType: "stream",
    transformRequest: [],
    validateStatus: null,
  });
  const answerHeaders = Object.fromEntries(
    Object.entries(response.headers).map(([name, value]) => [name, String(value)]),
  );
  const text = await readBody(response.data, Number(answerHeaders["content-length"] ?? 0), url, signal);
  if (text === undefined) throw tooLarge(request, "body", MAX_BODY_BYTES);
  return { status: response.status, statusText: response.statusText ?? "", headers: answerHeaders, text };
}

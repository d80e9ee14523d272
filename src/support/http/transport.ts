import type { Agent } from "node:http";
import axios, { type AxiosProxyConfig } from "axios";
import { formatDuration } from "../duration.js";
import { withSignals } from "../signals.js";
import { MIB } from "../units.js";
import { createAgent, TunnelRefusal } from "./agents.js";
import { type Environment, proxyFor } from "./proxy.js";
import { type HttpResponse, type TlsOptions, type Transport, TransportError, type WireRequest } from "./types.js";

/** Far above any page that we ask for. It keeps a broken server from filling the memory. */
const MAX_RESPONSE_BYTES = 64 * MIB;

/** In words, because Gardener reads Node's ENOTFOUND as a configuration problem and stops retrying the Shoot. */
const UNSENT: Record<string, string> = {
  ENOTFOUND: "the host name did not resolve",
  EAI_AGAIN: "the host name did not resolve",
  ECONNREFUSED: "the connection was refused",
};
const TLS_CODE = /CERT|SIGNATURE|_SSL_|_OSSL_|_TLS_|EPROTO/;

/** The only use of axios. Its errors hold the token and the body, so none leaves this file. */
export function createTransport(tls: TlsOptions, env: Environment): Transport {
  const agents = new Map<string, Agent>();

  async function send({ method, url, headers, body }: WireRequest, signal: AbortSignal): Promise<HttpResponse> {
    const secure = url.protocol === "https:";
    const proxy = proxyFor(url, env);
    const route = `${url.protocol}${proxy}`;
    const agent = agents.get(route) ?? createAgent(secure, proxy, tls, env);
    agents.set(route, agent);
    const response = await axios.request<string>({
      method,
      url: url.href,
      headers,
      data: body,
      signal,
      httpAgent: agent,
      httpsAgent: agent,
      proxy: proxy && !secure ? forwardProxy(new URL(proxy)) : false,
      // A redirect would carry the token to another origin.
      maxRedirects: 0,
      maxContentLength: MAX_RESPONSE_BYTES,
      responseType: "text",
      transformRequest: [],
      transformResponse: [],
      validateStatus: null,
    });
    return {
      status: response.status,
      statusText: response.statusText ?? "",
      headers: Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, String(value)])),
      text: response.data,
    };
  }

  return {
    exchange(request: WireRequest, signal?: AbortSignal): Promise<HttpResponse> {
      return withSignals([signal], async (controller) => {
        // axios's own timeout does not end a body that trickles in.
        const timer = setTimeout(() => controller.abort(), request.timeoutMs);
        try {
          return await send(request, controller.signal);
        } catch (error) {
          signal?.throwIfAborted();
          if (!controller.signal.aborted) throw explain(error, request);
          throw new TransportError("lost", request, `no answer within ${formatDuration(request.timeoutMs)}`);
        } finally {
          clearTimeout(timer);
        }
      });
    },
    close(): void {
      for (const agent of agents.values()) agent.destroy();
    },
  };
}

function forwardProxy({ protocol, hostname, port, username, password }: URL): AxiosProxyConfig {
  return {
    protocol,
    host: hostname,
    port: Number(port || (protocol === "https:" ? 443 : 80)),
    ...(username && { auth: { username: decodeURIComponent(username), password: decodeURIComponent(password) } }),
  };
}

function explain(error: unknown, request: WireRequest): TransportError {
  const { code = "", cause } = error as { code?: string; cause?: { syscall?: string } };
  if (cause instanceof TunnelRefusal) {
    return new TransportError(cause.status >= 500 ? "unsent" : "rejected", request, cause.message);
  }
  if (code === "ERR_INVALID_URL") return new TransportError("rejected", request, "the proxy variable is not a URL");
  if (TLS_CODE.test(code)) return new TransportError("rejected", request, `TLS failed (${code})`);
  const unsent = UNSENT[code] ?? (cause?.syscall === "connect" ? `no connection could be made (${code})` : undefined);
  if (unsent) return new TransportError("unsent", request, unsent);
  return new TransportError("lost", request, `the connection broke before the answer (${code || "no reason given"})`);
}

import http from "node:http";
import https from "node:https";
import { isIP, type Socket } from "node:net";
import { type ConnectionOptions, checkServerIdentity, type PeerCertificate } from "node:tls";
import { urlToHttpOptions } from "node:url";
import { HttpsProxyAgent } from "https-proxy-agent";
import { SECOND } from "../clock.js";
import type { Environment } from "./proxy.js";
import { secureContextFor } from "./secure-context.js";
import type { TlsOptions, TransportOptions } from "./types.js";

/** An idle connection ends before most load balancers would cut it, or earlier if the server asks for that. */
const IDLE_MS = 30 * SECOND;

type ConnectArguments = Parameters<HttpsProxyAgent<string>["connect"]>;

/** A connection pool for one scheme, direct or through a proxy. */
export interface Route {
  agent: http.Agent;
  /** Returns the host, port, path and headers with which a request for `url` is sent on this route. */
  address(url: URL): http.RequestOptions;
}

/** The proxy cannot be used, and nothing has reached the server. The message never quotes the proxy's URL. */
export class ProxyRefusal extends Error {
  readonly passing: boolean;

  constructor(message: string, passing = false) {
    super(message);
    this.passing = passing;
  }
}

/**
 * Corrects HttpsProxyAgent, which applies TLS options only to the proxy, and returns the proxy's rejection of a tunnel
 * as if it were the server's response.
 */
class TunnelAgent extends HttpsProxyAgent<string> {
  readonly #target: ConnectionOptions;

  constructor(proxy: URL, keepAlive: http.AgentOptions, toProxy: ConnectionOptions, target: ConnectionOptions) {
    super(proxy, { keepAlive: true, ...toProxy });
    // HttpsProxyAgent drops the options from which Node reads the idle timeout.
    Object.assign(this.options, keepAlive);
    this.#target = target;
  }

  override async connect(request: ConnectArguments[0], options: ConnectArguments[1]): Promise<Socket> {
    let status = 0;
    request.once("proxyConnect", ({ statusCode }: { statusCode: number }) => {
      status = statusCode;
    });
    const socket = await super.connect(request, {
      ...options,
      ...this.#target,
      // If the server is addressed by IP, HttpsProxyAgent would check its certificate against the proxy's name.
      checkServerIdentity: (_: string, peer: PeerCertificate) => checkServerIdentity(request.host, peer),
    } as ConnectArguments[1]);
    if (status !== 200) throw new ProxyRefusal(`the proxy refused the tunnel with status ${status}`, status >= 500);
    return socket;
  }
}

export function createRoute(
  secure: boolean,
  proxyURL: string | undefined,
  { idleMs = IDLE_MS, ...tls }: TransportOptions,
  env: Environment,
): Route {
  const keepAlive: http.AgentOptions = { keepAlive: true, timeout: idleMs };
  const verifying = (options: TlsOptions): ConnectionOptions => ({
    secureContext: secureContextFor(options, env),
    rejectUnauthorized: !options.insecure,
  });
  if (!proxyURL) {
    const agent = secure ? new https.Agent({ ...keepAlive, ...verifying(tls) }) : new http.Agent(keepAlive);
    return { agent, address: urlToHttpOptions };
  }
  const { url: proxy, auth, protocol, hostname, port } = readProxy(proxyURL);
  const toProxy = protocol === "https:" ? verifying({}) : undefined;
  if (secure)
    return { agent: new TunnelAgent(proxy, keepAlive, toProxy ?? {}, verifying(tls)), address: urlToHttpOptions };

  // Without this, Node would check the proxy's certificate against the name in the Host header.
  const servername = isIP(hostname ?? "") ? "" : (hostname ?? "");
  const login = auth && { "proxy-authorization": `Basic ${Buffer.from(auth).toString("base64")}` };
  return {
    agent: toProxy ? new https.Agent({ ...keepAlive, ...toProxy, servername }) : new http.Agent(keepAlive),
    address: (url: URL): http.RequestOptions => ({
      ...urlToHttpOptions(url),
      ...{ protocol, hostname, port },
      path: `${url.origin}${url.pathname}${url.search}`,
      headers: { host: url.host, ...login },
    }),
  };
}

function readProxy(text: string): http.RequestOptions & { url: URL } {
  if (!/^https?:/i.test(text)) {
    const scheme = /^socks\w*/i.exec(text)?.[0] ?? "neither http nor https";
    throw new ProxyRefusal(`the proxy variable's scheme is ${scheme}, and the driver can use only an HTTP proxy`);
  }
  try {
    const url = new URL(text);
    return { ...urlToHttpOptions(url), url };
  } catch {
    throw new ProxyRefusal("the proxy variable is not a URL");
  }
}

import http from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import { type ConnectionOptions, createSecureContext } from "node:tls";
import { HttpsProxyAgent } from "https-proxy-agent";
import { SECOND } from "../clock.js";
import type { Environment } from "./proxy.js";
import { systemRoots } from "./system-roots.js";
import type { TlsOptions } from "./types.js";

/** An idle connection ends before most load balancers would cut it, or earlier if the server asks for that. */
const KEEP_ALIVE: http.AgentOptions = { keepAlive: true, timeout: 30 * SECOND };

type ConnectArguments = Parameters<HttpsProxyAgent<string>["connect"]>;

/** The proxy's answer to CONNECT, when that is not 200. */
export class TunnelRefusal extends Error {
  readonly status: number;

  constructor(status: number) {
    super(`the proxy refused the tunnel with status ${status}`);
    this.status = status;
  }
}

/** The stock agent applies TLS options to the proxy only, and passes off the proxy's refusal as the server's answer. */
class TunnelAgent extends HttpsProxyAgent<string> {
  readonly #target: ConnectionOptions;

  constructor(proxy: string, target: ConnectionOptions, env: Environment) {
    super(proxy, { keepAlive: true, ...(proxy.startsWith("https:") && { ca: systemRoots(env) }) });
    this.#target = target;
  }

  override async connect(request: ConnectArguments[0], options: ConnectArguments[1]): Promise<Socket> {
    let status = 0;
    request.once("proxyConnect", ({ statusCode }: { statusCode: number }) => {
      status = statusCode;
    });
    const socket = await super.connect(request, { ...options, ...this.#target } as ConnectArguments[1]);
    if (status !== 200) throw new TunnelRefusal(status);
    return socket;
  }
}

/** A connection pool for one scheme, direct or through an HTTPS tunnel. */
export function createAgent(secure: boolean, proxy: string | undefined, tls: TlsOptions, env: Environment): http.Agent {
  if (!secure) return new http.Agent(KEEP_ALIVE);
  const target: ConnectionOptions = {
    // Built once: parsing the roots for each connection costs tens of milliseconds.
    secureContext: createSecureContext({ ca: tls.ca ?? systemRoots(env), cert: tls.cert, key: tls.key }),
    rejectUnauthorized: !tls.insecure,
  };
  return proxy ? new TunnelAgent(proxy, target, env) : new https.Agent({ ...KEEP_ALIVE, ...target });
}

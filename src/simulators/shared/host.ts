import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { LoggedRequest, Simulator, SimulatorOptions } from "./simulator.js";
import type { Timeline } from "./timeline.js";

export type Handler = (request: Request) => Response | Promise<Response>;

/** Sees each request first. It may answer itself, pass it on, or throw to cut the connection. */
export type Interceptor = (request: Request, pass: () => Promise<Response>) => Response | Promise<Response>;

export interface Host extends Pick<Simulator, "url" | "requests" | "fetch" | "close"> {
  /** Injects faults until called again; undefined ends them. */
  intercept(interceptor: Interceptor | undefined): void;
}

/** Serves a simulated API on loopback, and logs each request that reaches it. */
export async function host(handler: Handler, timeline: Timeline, options: SimulatorOptions): Promise<Host> {
  const { clock, port = 0, latencyMs = 0 } = options;
  const requests: LoggedRequest[] = [];
  let interceptor: Interceptor | undefined;

  async function answer(request: Request): Promise<Response> {
    if (latencyMs > 0) await clock.sleep(latencyMs);
    const sent = request.body && (await request.arrayBuffer());
    timeline.catchUp();
    const response = await handler(sent ? new Request(request, { body: sent }) : request);
    const body = response.body && (await response.arrayBuffer());
    const { pathname, search } = new URL(request.url);
    const { method } = request;
    const sizes = { requestBytes: sent?.byteLength ?? 0, responseBytes: body?.byteLength ?? 0 };
    requests.push({ time: clock.now(), method, path: pathname + search, status: response.status, ...sizes });
    return new Response(body, response);
  }

  async function fetch(request: Request): Promise<Response> {
    return interceptor ? interceptor(request, () => answer(request)) : answer(request);
  }

  // Written by hand, because frameworks' adapters drop the status text, in which Proxmox sends its errors.
  async function relay(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const body = await buffer(incoming);
    const { method, headers } = incoming as { method: string; headers: Record<string, string> };
    const response = await fetch(new Request(url + incoming.url, { method, headers, body: body.length ? body : null }));
    outgoing.writeHead(response.status, response.statusText || undefined, Object.fromEntries(response.headers));
    outgoing.end(Buffer.from(await response.arrayBuffer()));
  }

  const server = createServer((incoming, outgoing) => relay(incoming, outgoing).catch(() => outgoing.destroy()));
  await once(server.listen(port, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    requests,
    fetch,
    intercept(next: Interceptor | undefined): void {
      interceptor = next;
    },
    async close(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

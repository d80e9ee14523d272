/** A reverse proxy between a driver and its cloud, on loopback. It records each request and injects faults. */
import { once } from "node:events";
import {
  Agent,
  createServer,
  type IncomingMessage,
  type Server,
  type ServerResponse,
  request as send,
} from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Clock } from "../support/clock.js";
import type { CloudReply, CloudRequest, Interceptor } from "./harness.js";

export interface Exchange {
  /** When the request arrived. */
  time: number;
  request: CloudRequest;
  /** The status of the cloud's answer. Absent if the request did not get there, or is still under way. */
  cloudStatus?: number;
}

export interface FaultProxy {
  /** As `HarnessOptions.expose`. */
  expose(url: string): Promise<string>;
  /** Oldest first. */
  exchanges: Exchange[];
  /** How many connections the driver has opened. */
  connections: number;
  /** Injects faults until called again; undefined ends them. */
  intercept(interceptor: Interceptor | undefined): void;
  /** Waits until the cloud has answered all that was passed to it. */
  answered(): Promise<void>;
  close(): Promise<void>;
}

export interface ProxyOptions {
  clock: Clock;
  /** Replaces the driver's User-Agent, so that a cloud's own log can tell one driver from another. */
  userAgent?: string;
}

/** Headers that are not forwarded: they describe one connection, or a body that the proxy may change. */
const HOP_HEADERS = ["host", "connection", "keep-alive", "transfer-encoding", "content-length", "accept-encoding"];

/** For an interceptor: ends the connection without an answer. */
export function cut(): never {
  throw new Error("the proxy cut the connection");
}

export function createFaultProxy({ clock, userAgent }: ProxyOptions): FaultProxy {
  // The idle timeout is shorter than any server's own, so that none closes a connection just as it is used again.
  const agent = new Agent({ keepAlive: true, timeout: 2000 });
  const servers: Server[] = [];
  const listening = new Map<string, Promise<string>>();
  const exposed = new Map<string, string>();
  const underWay = new Set<Promise<unknown>>();
  let interceptor: Interceptor | undefined;

  function rewrite(text: string): string {
    return text.replace(/http:\/\/[\w.-]+(:\d+)?/g, (origin) => exposed.get(origin) ?? origin);
  }

  async function forward({ method, url, headers }: CloudRequest, body: Buffer): Promise<CloudReply> {
    const outgoing = send(url, {
      method,
      agent,
      headers: {
        ...headers,
        ...(body.length > 0 && { "content-length": body.length }),
        ...(userAgent && { "user-agent": userAgent }),
      },
    });
    const [answer] = (await once(outgoing.end(body), "response")) as [IncomingMessage];
    return {
      status: answer.statusCode ?? 0,
      statusText: answer.statusMessage,
      headers: endToEnd(answer.headers),
      // Latin-1 maps bytes to characters one to one, so any body survives.
      body: Buffer.from(rewrite((await buffer(answer)).toString("latin1")), "latin1"),
    };
  }

  async function relay(origin: string, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const body = await buffer(incoming);
    const request: CloudRequest = {
      method: incoming.method ?? "",
      url: new URL(origin + incoming.url),
      headers: endToEnd(incoming.headers),
      body: body.toString(),
    };
    const exchange: Exchange = { time: clock.now(), request };
    proxy.exchanges.push(exchange);

    async function pass(): Promise<CloudReply> {
      const forwarding = forward(request, body);
      underWay.add(forwarding);
      const reply = await forwarding.finally(() => underWay.delete(forwarding));
      exchange.cloudStatus = reply.status;
      return reply;
    }

    const reply = await (interceptor ? interceptor(request, pass) : pass());
    outgoing.writeHead(reply.status, reply.statusText, reply.headers).end(reply.body);
  }

  async function listen(origin: string): Promise<string> {
    const server = createServer({ keepAliveTimeout: 600_000 }, (incoming, outgoing) =>
      relay(origin, incoming, outgoing).catch(() => outgoing.destroy()),
    );
    servers.push(server.on("connection", () => proxy.connections++));
    await once(server.listen(0, "127.0.0.1"), "listening");
    const own = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    exposed.set(origin, own);
    return own;
  }

  const proxy: FaultProxy = {
    exchanges: [],
    connections: 0,
    async expose(url: string): Promise<string> {
      const { origin } = new URL(url);
      const own = listening.get(origin) ?? listen(origin);
      listening.set(origin, own);
      return url.replace(origin, await own);
    },
    intercept(next: Interceptor | undefined): void {
      interceptor = next;
    },
    async answered(): Promise<void> {
      while (underWay.size > 0) await Promise.allSettled(underWay);
    },
    async close(): Promise<void> {
      const closed = servers.map((server) => new Promise((resolve) => server.close(resolve)));
      for (const server of servers) server.closeAllConnections();
      agent.destroy();
      await Promise.all(closed);
    },
  };
  return proxy;
}

function endToEnd(headers: IncomingMessage["headers"]): Record<string, string> {
  const kept = Object.entries(headers).filter(([name]) => !HOP_HEADERS.includes(name));
  return Object.fromEntries(kept) as Record<string, string>;
}

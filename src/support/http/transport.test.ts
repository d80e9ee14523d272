import dns from "node:dns";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TLSSocket } from "node:tls";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import {
  type Authority,
  createAuthority,
  createRsaIdentity,
  type Identity,
} from "../../../test/support/certificates.js";
import { gate } from "../../conformance/gate.js";
import { MIB } from "../units.js";
import type { Environment } from "./proxy.js";
import { createRoute } from "./routes.js";
import { createTransport } from "./transport.js";
import type { TransportOptions, WireRequest } from "./types.js";

/** Loopback is never proxied, so the test's servers also go by this name. No other name resolves. */
const HOST = "cloud.test";

let authority: Authority;
let stranger: Authority;
let identity: Identity;

beforeAll(async () => {
  [authority, stranger] = await Promise.all([createAuthority("ours"), createAuthority("stranger")]);
  identity = await authority.issue(HOST);
  const { lookup } = dns;
  const spy = vi.spyOn(dns, "lookup").mockImplementation((name, options, respond) => {
    if ([HOST, "127.0.0.1"].includes(name)) lookup("127.0.0.1", options, respond);
    else setImmediate(respond, Object.assign(new Error(`getaddrinfo ENOTFOUND ${name}`), { code: "ENOTFOUND" }));
  });
  return () => spy.mockRestore();
});

const hello: http.RequestListener = (_, response) => response.end("hello");

/** The variables of a machine whose operator has mounted this CA. */
async function mounting(cert: string) {
  const SSL_CERT_DIR = await mkdtemp(join(tmpdir(), "certs-"));
  onTestFinished(() => rm(SSL_CERT_DIR, { recursive: true }));
  await writeFile(join(SSL_CERT_DIR, "private.pem"), cert);
  return { SSL_CERT_DIR };
}

async function listen(server: http.Server, host = HOST) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `${server instanceof https.Server ? "https" : "http"}://${host}:${(server.address() as AddressInfo).port}`;
}

function client(options: TransportOptions = {}, env: Environment = {}) {
  const transport = createTransport(options, env);
  onTestFinished(() => transport.close());
  return (url: string, request: Partial<WireRequest> = {}, signal?: AbortSignal) =>
    transport.exchange({ method: "GET", url: new URL(url), headers: {}, timeoutMs: 60_000, ...request }, signal);
}

/** Answers plain requests itself, and tunnels to the test's own servers unless it is to refuse. */
async function startProxy({ refusal = "", server = http.createServer(), host = "127.0.0.1" } = {}) {
  const seen: { line: string; headers: http.IncomingHttpHeaders }[] = [];
  server.on("request", ({ method, url, headers }, response) => {
    seen.push({ line: `${method} ${url}`, headers });
    response.end("from the proxy");
  });
  server.on("connect", ({ url = "", headers }, socket) => {
    seen.push({ line: `CONNECT ${url}`, headers });
    socket.on("error", () => socket.destroy());
    if (refusal) return void socket.end(`HTTP/1.1 ${refusal}\r\ncontent-length: 0\r\n\r\n`);
    const onward = connect(Number(url.split(":")[1]), "127.0.0.1").on("error", () => socket.destroy());
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(onward).pipe(socket);
  });
  return { url: await listen(server, host), seen };
}

it.each(["POST", "DELETE"] as const)("sends a %s with its length, and no line break in a header", async (method) => {
  const url = await listen(http.createServer(({ headers }, response) => response.end(JSON.stringify(headers))));
  const { text } = await client()(url, { method, headers: { token: "a\r\nforged: b\n" }, body: "é" });
  expect(JSON.parse(text)).toMatchObject({ token: "aforged: b", "content-length": "2" });
});

describe("an answer", () => {
  it("comes as text with its status line, whatever it claims to be", async () => {
    const url = await listen(
      http.createServer((_, response) =>
        response.writeHead(500, "no such VM", { "Content-Type": "application/json" }).end("<html>é"),
      ),
    );
    expect(await client()(url)).toMatchObject({
      status: 500,
      statusText: "no such VM",
      headers: { "content-type": "application/json" },
      text: "<html>é",
    });
  });

  it("that redirects is left to the client", async () => {
    const elsewhere = vi.fn(hello);
    const location = await listen(http.createServer(elsewhere));
    const url = await listen(http.createServer((_, response) => response.writeHead(307, { location }).end()));
    expect((await client()(url)).status).toBe(307);
    expect(elsewhere).not.toHaveBeenCalled();
  });

  it("can have 1 MiB of headers, also through a tunnel", async () => {
    const token = "t".repeat(MIB);
    const url = await listen(https.createServer(identity, (_, response) => response.setHeader("token", token).end()));
    for (const env of [{}, { HTTPS_PROXY: (await startProxy()).url }]) {
      expect((await client({ ca: authority.cert }, env)(url)).headers.token).toHaveLength(MIB);
    }
  });

  it.each([
    ["é", gzipSync("\ufeffé")],
    ["", ""],
  ])("is asked for with gzip, and inflated to %j", async (text, body) => {
    const zipping: http.RequestListener = ({ headers }, response) =>
      response.setHeader("content-encoding", headers["accept-encoding"] ?? "").end(body);
    expect((await client()(await listen(http.createServer(zipping)))).text).toBe(text);
  });

  it.each<[string, string, http.RequestListener]>([
    ["its length", "body has over 64", (_, to) => to.setHeader("content-length", 64 * MIB + 1).flushHeaders()],
    ["its chunks", "body has over 64", (_, to) => to.write(Buffer.alloc(64 * MIB + 1))],
    [
      "what it inflates to",
      "body has over 64",
      (_, to) => to.setHeader("content-encoding", "gzip").end(gzipSync(Buffer.alloc(64 * MIB + 1))),
    ],
    ["its headers", "header has over 10", (_, to) => to.setHeader("token", "t".repeat(11 * MIB)).end()],
  ])("that is too large by %s is named so, and a write may have had its effect", async (_, part, answer) => {
    const url = await listen(http.createServer(answer));
    await expect(client()(url, { method: "POST" })).rejects.toMatchObject({
      failure: "lost",
      lasting: true,
      message: `POST ${url}/: the answer is too large: its ${part} MiB`,
    });
  });

  it("that is large comes whole, also after one that broke off, and holds up no small one", async () => {
    const large = "x".repeat(20 * MIB);
    const stalled = gate<http.ServerResponse>();
    const url = await listen(
      http.createServer((request, response) => {
        if (request.url === "/stalls") response.write(large, () => stalled.open(response));
        else response.end(request.url === "/large" ? large : "small");
      }),
    );
    const send = client();
    const first = send(`${url}/stalls`).catch((error) => error.failure);
    const response = await stalled.promise;
    const later = [send(`${url}/large`), send(`${url}/large`)];
    expect((await send(url)).text).toBe("small");
    response.destroy();
    expect(await first).toBe("lost");
    expect((await Promise.all(later)).map(({ text }) => text === large)).toEqual([true, true]);
  });

  it("leaves its connection open for the next request", async () => {
    const connected = vi.fn();
    const url = await listen(http.createServer(hello).on("connection", connected));
    const send = client();
    for (let count = 0; count < 3; count++) await send(url);
    expect(connected).toHaveBeenCalledOnce();
  });

  it.each([false, true])(
    "may take longer than idleMs, and then its connection is closed (tunnel: %s)",
    async (tunnel) => {
      const slow: http.RequestListener = (request, response) => setTimeout(hello, 100, request, response);
      const server = https.createServer({ ...identity, keepAliveTimeout: 0 }, slow);
      const closed = once(server, "connection").then(([socket]) => once(socket, "close"));
      const env = tunnel ? { HTTPS_PROXY: (await startProxy()).url } : {};
      expect((await client({ ca: authority.cert, idleMs: 10 }, env)(await listen(server))).text).toBe("hello");
      await closed;
    },
  );
});

describe("no answer", () => {
  it("is lost when the connection breaks, and the error holds no token, body or query", async () => {
    const url = await listen(http.createServer((request) => request.socket.destroy()));
    const request = { method: "POST", headers: { "x-auth-token": "hush-1" }, body: "hush-2" } as const;
    const error = await client()(`${url}/servers?key=hush-3`, request).catch((caught) => caught);
    expect(error).toMatchObject({ failure: "lost", message: expect.stringContaining(`POST ${url}/servers: `) });
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain("hush");
  });

  it("is lost when the body is cut short", async () => {
    const cutShort: http.RequestListener = (_, response) =>
      response.writeHead(200, { "content-length": 99 }).write("{", () => response.destroy());
    await expect(client()(await listen(http.createServer(cutShort)))).rejects.toMatchObject({ failure: "lost" });
  });

  it("is lost when the body never ends", async () => {
    const url = await listen(http.createServer((_, response) => response.write("{")));
    await expect(client()(url, { timeoutMs: 100 })).rejects.toMatchObject({
      failure: "lost",
      message: expect.stringContaining("no answer within 100ms"),
    });
  });

  it("is unsent when the name does not resolve, in words that Gardener does not take as final", async () => {
    await expect(client()("http://absent.test/v3")).rejects.toMatchObject({
      failure: "unsent",
      message: "GET http://absent.test/v3: the host name did not resolve",
    });
  });

  it("ends with the signal's reason on an abort", async () => {
    const controller = new AbortController();
    const url = await listen(http.createServer(() => controller.abort("shutdown")));
    await expect(client()(url, {}, controller.signal)).rejects.toBe("shutdown");
  });
});

describe("TLS", () => {
  const REJECTED = { failure: "rejected", message: expect.stringContaining("TLS failed") };

  it("trusts any CA of a bundle, also with CRLF, and no other", async () => {
    const url = await listen(https.createServer(identity, hello));
    const bundle = `# ours is second\n${stranger.cert}\n${authority.cert}`.replaceAll("\n", "\r\n");
    expect((await client({ ca: bundle })(url)).text).toBe("hello");
    await expect(client({ ca: stranger.cert })(url)).rejects.toMatchObject(REJECTED);
    await expect(client()(url)).rejects.toMatchObject(REJECTED);
  });

  it("refuses a certificate for another name, unless it is told not to verify", async () => {
    const url = await listen(https.createServer(await authority.issue("other.test"), hello));
    await expect(client({ ca: authority.cert })(url)).rejects.toMatchObject(REJECTED);
    expect((await client({ insecure: true })(url)).text).toBe("hello");
  });

  it("trusts a mounted CA, unless a bundle replaces the system's roots", async () => {
    const { SSL_CERT_DIR } = await mounting(authority.cert);
    const url = await listen(https.createServer(identity, hello));
    expect((await client({}, { SSL_CERT_DIR })(url)).text).toBe("hello");
    await expect(client({ ca: stranger.cert }, { SSL_CERT_DIR })(url)).rejects.toMatchObject(REJECTED);
    await expect(client()(url)).rejects.toMatchObject(REJECTED);
  });

  it("trusts a chain by its intermediate or its leaf alone, and not by a sibling of either", async () => {
    const intermediate = await authority.delegate("intermediate");
    const leaf = await intermediate.issue(HOST);
    const url = await listen(https.createServer({ ...leaf, cert: `${leaf.cert}\n${intermediate.cert}` }, hello));
    for (const env of [{}, { HTTPS_PROXY: (await startProxy()).url }]) {
      for (const { cert } of [intermediate, leaf]) expect((await client({ ca: cert }, env)(url)).text).toBe("hello");
      for (const { cert } of [await authority.delegate("other"), await intermediate.issue(HOST)]) {
        await expect(client({ ca: cert }, env)(url)).rejects.toMatchObject(REJECTED);
      }
    }
  });

  it("gives no session of a client that does not verify to one that does", async () => {
    const resumed: http.RequestListener = ({ socket }, response) =>
      response.setHeader("connection", "close").end(String((socket as TLSSocket).isSessionReused()));
    const url = await listen(https.createServer(await authority.issue("other.test"), resumed));
    const careless = client({ ca: authority.cert, insecure: true });
    expect([(await careless(url)).text, (await careless(url)).text]).toEqual(["false", "true"]);
    await expect(client({ ca: authority.cert })(url)).rejects.toMatchObject(REJECTED);
  });

  it("names a weak key, be it the server's or our own", async () => {
    // Node 24 refuses 1024 bits as well, and Node 20 does not.
    const weak = await createRsaIdentity(HOST, 768);
    const url = await listen(https.createServer({ ...weak, ciphers: "DEFAULT@SECLEVEL=0" }, hello));
    for (const tls of [{}, weak]) {
      await expect(client({ ca: weak.cert, ...tls })(url, { method: "POST" })).rejects.toMatchObject({
        failure: "rejected",
        message: expect.stringMatching(/TLS failed: .*key too (weak|small); RSA and DH keys need 2048 bits/),
      });
    }
  });

  it("presents a client certificate, directly and through a tunnel", async () => {
    const url = await listen(
      https.createServer({ ...identity, ca: authority.cert, requestCert: true }, ({ socket }, response) =>
        response.end((socket as TLSSocket).getPeerCertificate().subject.CN),
      ),
    );
    const tls = { ca: authority.cert, ...(await authority.issue("driver")) };
    expect((await client(tls)(url)).text).toBe("driver");
    expect((await client(tls, { HTTPS_PROXY: (await startProxy()).url })(url)).text).toBe("driver");
    await expect(client({ ca: authority.cert })(url)).rejects.toMatchObject(REJECTED);
  });

  it("rejects a key that is not one, and a server that speaks no TLS", async () => {
    const url = await listen(http.createServer(hello));
    const secure = url.replace("http:", "https:");
    await expect(client({ cert: identity.cert, key: "not a key" })(secure)).rejects.toMatchObject(REJECTED);
    await expect(client({ insecure: true })(secure)).rejects.toMatchObject(REJECTED);
  });
});

describe("a proxy", () => {
  const withLogin = (url: string) => url.replace("//", "//user:p%40ss@");
  const BASIC = `Basic ${btoa("user:p@ss")}`;

  it("gets plain requests whole, with its own credentials", async () => {
    const url = await listen(http.createServer(hello));
    const proxy = await startProxy();
    expect((await client({}, { HTTP_PROXY: withLogin(proxy.url) })(`${url}/a?b=c`)).text).toBe("from the proxy");
    const headers = { host: new URL(url).host, "proxy-authorization": BASIC };
    expect(proxy.seen).toMatchObject([{ line: `GET ${url}/a?b=c`, headers }]);
  });

  it("tunnels HTTPS once for many requests, and never sees the token", async () => {
    const url = await listen(https.createServer(identity, hello));
    const proxy = await startProxy();
    const send = client({ ca: authority.cert }, { HTTPS_PROXY: withLogin(proxy.url) });
    for (let count = 0; count < 3; count++) {
      expect((await send(url, { headers: { "x-auth-token": "hush" } })).text).toBe("hello");
    }
    const line = `CONNECT ${new URL(url).host}`;
    expect(proxy.seen).toMatchObject([{ line, headers: { "proxy-authorization": BASIC } }]);
    expect(JSON.stringify(proxy.seen)).not.toContain("hush");
  });

  it("does not weaken the check of the cloud's certificate", async () => {
    const url = await listen(https.createServer(identity, hello));
    const send = client({ ca: stranger.cert }, { HTTPS_PROXY: (await startProxy()).url });
    await expect(send(url)).rejects.toMatchObject({ failure: "rejected" });
  });

  it("that speaks TLS is checked against the system's roots, whatever the cloud's settings", async () => {
    const { url } = await startProxy({ server: https.createServer(await stranger.issue(HOST)), host: HOST });
    const env = { HTTP_PROXY: url, HTTPS_PROXY: url };
    const cloud = await listen(https.createServer(identity, hello));
    const trusting = client({ ca: authority.cert }, { ...env, ...(await mounting(stranger.cert)) });
    expect([(await trusting(cloud)).text, (await trusting("http://absent.test")).text]).toEqual([
      "hello",
      "from the proxy",
    ]);
    for (const target of [cloud, "http://absent.test"]) {
      await expect(client({ ca: stranger.cert, insecure: true }, env)(target)).rejects.toThrow("TLS failed");
    }
  });

  it("tunnels to a server that goes by its IP address", async () => {
    const url = await listen(https.createServer(await authority.issue("other.test"), hello), "127.0.0.1");
    const { agent } = createRoute(true, (await startProxy({ host: HOST })).url, { ca: authority.cert }, {});
    onTestFinished(() => agent.destroy());
    const [response] = await once(https.get(url, { agent }), "response");
    expect(response.statusCode).toBe(200);
  });

  it("that never answers does not hold a request past its time", async () => {
    const server = http.createServer().on("connect", (_, socket) => onTestFinished(() => void socket.destroy()));
    const send = client({ ca: authority.cert }, { HTTPS_PROXY: await listen(server, "127.0.0.1") });
    await expect(send("https://absent.test", { timeoutMs: 500 })).rejects.toThrow("no answer within 500ms");
  });

  it.each(["http", "https"])("that speaks SOCKS is named for %s, and gets nothing", async (scheme) => {
    const proxy = await startProxy();
    const socks = withLogin(proxy.url).replace("http", "socks5");
    await expect(
      client({}, { HTTP_PROXY: socks, HTTPS_PROXY: socks })(`${scheme}://absent.test`),
    ).rejects.toMatchObject({
      failure: "rejected",
      message: `GET ${scheme}://absent.test/: the proxy variable's scheme is socks5, and the driver can use only an HTTP proxy`,
    });
    expect(proxy.seen).toEqual([]);
  });

  it("is passed by for a host in NO_PROXY", async () => {
    const url = await listen(http.createServer(hello));
    const proxy = await startProxy();
    expect((await client({}, { HTTP_PROXY: proxy.url, NO_PROXY: HOST })(url)).text).toBe("hello");
    expect(proxy.seen).toEqual([]);
  });

  it.each([
    ["403 Forbidden", "rejected"],
    ["404 Not Found", "rejected"],
    ["407 Proxy Authentication Required", "rejected"],
    ["503 Service Unavailable", "unsent"],
  ])("that refuses the tunnel with %s is not taken for the cloud", async (refusal, failure) => {
    const url = await listen(https.createServer(identity, hello));
    const send = client({ ca: authority.cert }, { HTTPS_PROXY: (await startProxy({ refusal })).url });
    await expect(send(url)).rejects.toMatchObject({ failure, message: expect.stringContaining("proxy") });
  });

  it.each(["http", "https"])("variable that is no URL is refused for %s, and not quoted", async (scheme) => {
    const bad = "http://user:hush@[";
    const error = await client({}, { HTTP_PROXY: bad, HTTPS_PROXY: bad })(`${scheme}://absent.test`).catch((e) => e);
    expect(error.failure).toBe("rejected");
    expect(inspect(error)).not.toContain("hush");
  });
});

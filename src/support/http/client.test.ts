import { setImmediate } from "node:timers/promises";
import nock from "nock";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { gate } from "../../conformance/gate.js";
import { createHttpClient, type Exchange, type HttpRequest, path } from "./client.js";
import { createTransport } from "./transport.js";
import type { Transport, WireRequest } from "./types.js";

const ORIGIN = "http://cloud.test";
const NOW = Date.UTC(2030, 0, 1);
const OK = { status: 200, statusText: "OK", headers: {}, text: "" };

beforeEach(() => nock.disableNetConnect());
afterEach(() => nock.cleanAll());

/** A client whose pauses are recorded instead of slept. */
function setUp(transport: Transport = createTransport({}, {})) {
  const pauses: number[] = [];
  const exchanges: Exchange[] = [];
  const clock = { now: () => NOW, sleep: async (ms: number) => void pauses.push(ms) };
  const client = createHttpClient({ transport, clock, observe: (exchange) => exchanges.push(exchange) });
  const send = (request: Partial<HttpRequest> = {}, signal = new AbortController().signal) =>
    client.send({ service: "nova", method: "GET", url: `${ORIGIN}/`, ...request }, signal);
  return { send, pauses, statuses: () => exchanges.map(({ status }) => status) };
}

const socketError = (code: string) => Object.assign(new Error(code), { code });

describe("a read", () => {
  it("is retried after passing faults, and every attempt is counted", async () => {
    nock(ORIGIN).get("/").reply(503).get("/").replyWithError(socketError("ECONNRESET")).get("/").reply(200, "fine");
    const { send, statuses } = setUp();
    expect(await send()).toMatchObject({ status: 200, text: "fine" });
    expect(statuses()).toEqual([503, undefined, 200]);
  });

  it("backs off with jitter, and returns the fifth answer as it came", async () => {
    nock(ORIGIN).get("/").times(9).reply(502, "<h1>Bad Gateway</h1>");
    const { send, pauses } = setUp();
    expect(await send()).toMatchObject({ status: 502, text: "<h1>Bad Gateway</h1>" });
    const factors = pauses.map((ms, index) => ms / (500 * 2 ** index));
    expect(factors.filter((factor) => factor >= 0.5 && factor < 1.5)).toHaveLength(4);
    expect(new Set(factors).size).toBe(4);
  });

  it.each([400, 401, 404, 409, 413, 501])("is not retried after %d", async (status) => {
    nock(ORIGIN).get("/").reply(status, "", { "retry-after": "0" });
    const { send, statuses } = setUp();
    await send();
    expect(statuses()).toEqual([status]);
  });

  it("takes the caller's word on what is passing", async () => {
    nock(ORIGIN).get("/").reply(500, "no such VM");
    const { send, statuses } = setUp();
    await send({ isTransient: ({ text }) => text !== "no such VM" });
    expect(statuses()).toEqual([500]);
  });
});

describe("a write", () => {
  it("is not sent again after a server fault", async () => {
    nock(ORIGIN).post("/").reply(504);
    const { send, statuses } = setUp();
    await send({ method: "POST" });
    expect(statuses()).toEqual([504]);
  });

  it("is not sent again when its answer was lost", async () => {
    nock(ORIGIN).post("/").replyWithError(socketError("ECONNRESET"));
    const { send, statuses } = setUp();
    await expect(send({ method: "POST" })).rejects.toMatchObject({ failure: "lost" });
    expect(statuses()).toHaveLength(1);
  });

  it("is sent again when it is known to have had no effect", async () => {
    nock(ORIGIN).post("/").replyWithError(socketError("ECONNREFUSED")).post("/").reply(429).post("/").reply(202);
    const { send, statuses } = setUp();
    await send({ method: "POST" });
    expect(statuses()).toEqual([undefined, 429, 202]);
  });

  it("runs to its end once it is on the wire, and does not begin after an abort", async () => {
    const controller = new AbortController();
    nock(ORIGIN)
      .post("/")
      .reply(202, () => controller.abort("canceled"));
    const { send, statuses } = setUp();
    await send({ method: "POST" }, controller.signal);
    await expect(send({ method: "POST" }, controller.signal)).rejects.toBe("canceled");
    expect(statuses()).toEqual([202]);
  });
});

it("fetches an answer that is too large only once", async () => {
  nock(ORIGIN).get("/").times(5).reply(200, "", { "content-length": "99999999" });
  const { send, statuses } = setUp();
  await expect(send()).rejects.toThrow("too large");
  expect(statuses()).toHaveLength(1);
});

describe("a redirect", () => {
  /** Redirects `/` to `location`, and records every request. */
  function redirecting(status: number, location?: string) {
    const sent: WireRequest[] = [];
    async function exchange(wire: WireRequest) {
      sent.push(wire);
      return wire.url.pathname === "/" ? { ...OK, status, headers: { location } } : OK;
    }
    return { ...setUp({ exchange, close() {} }), sent };
  }

  it.each([
    ...[301, 302, 303, 307, 308].map((status) => ["GET", status] as const),
    ["POST", 307],
    ["DELETE", 308],
  ] as const)("of a %s by %d is followed within the origin, with token and body", async (method, status) => {
    const { send, sent, statuses } = redirecting(status, "http://user:password@CLOUD.test:80/v2/servers?limit=1");
    expect(await send({ method, headers: { "x-auth-token": "token" }, body: "body" })).toEqual(OK);
    expect(sent[1]).toMatchObject({ method, headers: { "x-auth-token": "token" }, body: "body" });
    expect([sent[1]?.url.href, statuses()]).toEqual([`${ORIGIN}/v2/servers?limit=1`, [status, 200]]);
  });

  it.each([
    ["http://sso.test/hush?ticket=hush", "http://sso.test"],
    ["//user:hush@sub.cloud.test/", "http://sub.cloud.test"],
    ["http://cloud.test:8080/", "http://cloud.test:8080"],
    ["https://cloud.test/", "https://cloud.test"],
    ["blob:http://cloud.test/hush", "blob://"],
  ])("to %s is not followed, and only its origin is named", async (location, origin) => {
    const { send, sent } = redirecting(307, location);
    await expect(send()).rejects.toMatchObject({
      failure: "rejected",
      message: `GET ${ORIGIN}/: the answer is a redirect (HTTP 307) to ${origin}, and credentials follow none to another host, port or scheme`,
    });
    expect(sent).toHaveLength(1);
  });

  it.each([301, 302, 303])("by %d turns no write into a GET, and leaves its outcome unknown", async (status) => {
    const { send, sent } = redirecting(status, "/login");
    await expect(send({ method: "DELETE", repeatable: true })).rejects.toMatchObject({
      failure: "lost",
      message: expect.stringContaining(`(HTTP ${status}) within ${ORIGIN}, and a DELETE follows only 307 and 308`),
    });
    expect(sent).toHaveLength(1);
  });

  it.each([
    ["/", "the 10th in a row", 10],
    ["http://[", "no usable target", 1],
    [undefined, "no usable target", 1],
  ])("to %s ends as %j", async (location, reason, requests) => {
    const { send, sent } = redirecting(302, location);
    await expect(send()).rejects.toThrow(reason);
    expect(sent).toHaveLength(requests);
  });
});

describe("Retry-After", () => {
  it.each([
    [429, "retry-after", "7"],
    [503, "retry-after", new Date(NOW + 7000).toUTCString()],
    [498, "x-ratelimit-retry-after", "7"],
    [429, "x-retry-after", "7"],
  ])("is obeyed on %d as %s: %s", async (status, header, value) => {
    nock(ORIGIN)
      .get("/")
      .reply(status, "", { [header]: value })
      .get("/")
      .reply(200);
    const { send, pauses } = setUp();
    await send();
    expect(pauses).toEqual([7000]);
  });

  it.each(["0", "-5", "soon"])("of %j makes no hot loop", async (value) => {
    nock(ORIGIN).get("/").reply(429, "", { "retry-after": value }).get("/").reply(200);
    const { send, pauses } = setUp();
    await send();
    expect(pauses[0]).toBeGreaterThanOrEqual(250);
  });

  it("of more than a minute ends the request", async () => {
    nock(ORIGIN).get("/").reply(429, "", { "retry-after": "61" });
    const { send, pauses } = setUp();
    expect([(await send()).status, pauses]).toEqual([429, []]);
  });
});

it("has at most 16 requests in flight", async () => {
  const answer = gate<typeof OK>();
  let begun = 0;
  const exchange = () => {
    begun++;
    return answer.promise;
  };
  const { send } = setUp({ exchange, close() {} });
  const all = Promise.all(Array.from({ length: 40 }, () => send()));
  await setImmediate();
  expect(begun).toBe(16);
  answer.open(OK);
  expect(await all).toHaveLength(40);
});

it.each([
  ["service", { service: "cinder" }, { service: "nova" }],
  ["node", { lane: "pve1" }, { lane: "pve2" }],
])("answers for a healthy %s while another hangs", async (_, hung, healthy) => {
  const answer = gate<typeof OK>();
  const { send } = setUp({ exchange: async ({ method }) => (method === "GET" ? OK : answer.promise), close() {} });
  const deletes = Promise.all(Array.from({ length: 20 }, () => send({ ...hung, method: "DELETE" })));
  expect(await send(healthy)).toEqual(OK);
  answer.open(OK);
  await deletes;
});

it("keeps users' text as text in a query, and sends JSON", async () => {
  nock(ORIGIN, { reqheaders: { "content-type": "application/json", "user-agent": "mcm-driver" } })
    .put("/", { name: "é" })
    .query({ name: "a&b=c #d+", id: ["1", "2"], limit: "0" })
    .reply(200);
  const query = { name: "a&b=c #d+", id: ["1", "2"], limit: 0, marker: undefined };
  expect((await setUp().send({ method: "PUT", query, json: { name: "é" } })).status).toBe(200);
});

it("keeps each value of a path in its segment", () => {
  expect(path`/servers/${"a/b?c#d"}/action`).toBe("/servers/a%2Fb%3Fc%23d/action");
  for (const id of ["", ".", ".."]) expect(() => path`/servers/${id}`).toThrow("an ID is empty or only dots");
});

import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:http2";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { credentials } from "@grpc/grpc-js";
import { describe, expect, inject, it, onTestFinished } from "vitest";
import { isLocal, parseAddress } from "../../src/cli/network/address.js";
import { connectEndpoint } from "../../src/cli/network/connect.js";
import { readMutualTls } from "../../src/cli/network/tls.js";
import { requestFor } from "../../src/conformance/requests.js";
import type { DriverApi } from "../../src/driver/api.js";
import { connectDriver } from "../../src/driver/grpc/client.js";
import { createAuthority } from "../support/certificates.js";
import { cloudAndClass } from "./cloud.js";
import { folderWith, run, serve } from "./command.js";

function closing(driver: DriverApi) {
  onTestFinished(() => driver.close());
  return driver;
}
const ping = (driver: DriverApi) => closing(driver).getVolumeIDs({ pvSpecs: [] });

describe("serve on a socket file", () => {
  it("keeps it private, refuses to take it from a live driver, and takes it from a killed one", async () => {
    const cwd = folderWith();
    const path = join(cwd, "s");
    const first = await serve("--listen unix:s", { cwd });
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(await run("serve --listen unix:s", { cwd })).toMatchObject({
      status: 1,
      stderr: "error: cannot listen on unix:s: another process is listening there\n",
    });
    first.child.kill("SIGKILL");
    await first.ended;

    const second = await serve("--listen unix:s", { cwd });
    expect(await ping(connectDriver(`unix:${path}`))).toEqual({ volumeIds: [] });
    second.child.kill("SIGTERM");
    expect((await second.ended).status).toBe(0);
    expect(existsSync(path)).toBe(false);
  });

  it("leaves another kind of file alone", async () => {
    const cwd = folderWith({ notes: "mine" });
    expect((await run("serve --listen unix:notes", { cwd })).stderr).toContain("not a socket");
    expect(readFileSync(join(cwd, "notes"), "utf8")).toBe("mine");
  });
});

it("holds a class across commands, until the class's file has a new retry-now", async () => {
  const { cloud, manifests, cwd } = await cloudAndClass();
  await serve("--listen unix:s", { cwd });
  const create = (input: string) => run("create m -f - --endpoint unix:s", { cwd, input });
  cloud.setCapacity("full");
  expect((await create(manifests)).stderr).toContain("No valid host");
  cloud.setCapacity("free");
  expect((await create(manifests)).stderr).toContain("ResourceExhausted: waiting for room: out of hosts");
  const annotated = manifests.replace(
    /kind: MachineClass\nmetadata:\n/,
    "$&  annotations: { mcm-driver.retry-now: 1 }\n",
  );
  expect(await create(annotated)).toMatchObject({ status: 0 });
});

describe("serve on an inherited socket", () => {
  it("answers gRPC, and ends when the other side closes", async () => {
    const { child, ended } = await serve("--listen fd:3");
    const socket = child.stdio[3] as Socket;
    const session = connect("http://127.0.0.1", { createConnection: () => socket }).on("error", () => {});
    const headers = { ":method": "POST", ":path": "/grpc.health.v1.Health/Check", "content-type": "application/grpc" };
    const [answer] = await once(session.request(headers).end(Buffer.alloc(5)), "data");
    // A frame of two bytes: field 1 is SERVING.
    expect([...answer]).toEqual([0, 0, 0, 0, 2, 8, 1]);
    session.destroy();
    expect(await ended).toMatchObject({ status: 0, stderr: expect.stringContaining("the inherited socket closed") });
  });
});

describe("serve on a port", () => {
  it("offers metrics and health, and on SIGTERM answers a running create and ends", async () => {
    const { cloud } = await cloudAndClass();
    cloud.delay("volume", 3600);
    const env = { MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY: "1m" };
    const server = await serve("--listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0 --resource-exhausted-retry=90m", {
      env,
    });
    expect(server.period).toBe("1h30m");
    const driver = closing(connectDriver(server.address));
    const create = driver.createMachine(requestFor(cloud.sampleClass(), "worker-1")).catch((error) => error);
    await expect.poll(() => cloud.inventory().volumes, { timeout: 60_000 }).toBe(1);

    const page = (path: string) => fetch(`http://${server.metrics}${path}`);
    expect(await (await page("/metrics")).text()).toMatch(
      /^mcm_cloud_api_requests_total\{provider="openstack".*\} \d/m,
    );
    expect((await page("/healthz")).status).toBe(200);
    expect((await page("/other")).status).toBe(404);

    server.child.kill("SIGTERM");
    expect(await create).toMatchObject({ code: "Unavailable" });
    const { status, stdout, stderr } = await server.ended;
    expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
    expect(stderr).not.toContain(cloud.env.user.password);
  });

  it("with mutual TLS answers only a client that the CA signed", async () => {
    const [ours, theirs] = [await createAuthority(), await createAuthority("another CA")];
    const files: Record<string, string> = { "ca.crt": ours.cert };
    for (const [name, authority] of Object.entries({ server: ours, client: ours, stranger: theirs })) {
      const { cert, key } = await authority.issue(name);
      Object.assign(files, { [`${name}.crt`]: cert, [`${name}.key`]: key });
    }
    const cwd = folderWith(files);
    const flags = "--tls-cert server.crt --tls-key server.key --tls-ca ca.crt";
    const { address } = await serve(`--listen 127.0.0.1:0 ${flags}`, { cwd });
    const as = (name: string, key = name) =>
      connectEndpoint(address, {
        tlsCert: join(cwd, `${name}.crt`),
        tlsKey: join(cwd, `${key}.key`),
        tlsCa: join(cwd, "ca.crt"),
      });

    expect(await ping(await as("client"))).toEqual({ volumeIds: [] });
    const anonymous = credentials.createSsl(Buffer.from(ours.cert));
    for (const driver of [await as("stranger"), connectDriver(address, anonymous), connectDriver(address)]) {
      await expect(ping(driver)).rejects.toMatchObject({ code: "Unavailable" });
    }
    await expect(as("client", "stranger")).rejects.toThrow("is not the key of");
  });
});

describe("the code that serve loads at its start", () => {
  it("holds no YAML parser, simulator or provider", () => {
    const folder = dirname(inject("command"));
    const files = readdirSync(folder);
    const textOf = (file: string) => readFileSync(join(folder, file), "utf8");
    const loaded = new Set(["mcm-driver.js", ...files.filter((file) => file.startsWith("serve-"))]);
    for (const file of loaded) {
      for (const name of textOf(file).match(/(?<=(from|import)"\.\/)[^"]+/g) ?? []) loaded.add(name);
    }
    const holds = (among: Iterable<string>, word: string) => [...among].some((file) => textOf(file).includes(word));

    expect(holds(loaded, "mcm.driver.v1.DriverService")).toBe(true);
    for (const word of ["BLOCK_AS_IMPLICIT_KEY", "volumes created", "podNetworkCIDRs", "isoStorage"]) {
      expect([word, holds(files, word), holds(loaded, word)]).toEqual([word, true, false]);
    }
  });
});

describe("serve with a bad flag", () => {
  it.each([
    ["--listen 50051", {}, '--listen must be unix:PATH or HOST:PORT or fd:N, not "50051"'],
    ["--listen fd:999", {}, "descriptor 999 is not an open socket"],
    ["--listen fd:3 --resource-exhausted-retry=-1m", {}, "--resource-exhausted-retry: must be a Go duration"],
    ["--listen fd:3", { MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY: "30" }, "MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY: must be"],
  ])("%s ends with one line", async (flags, env, cause) => {
    const { status, stderr } = await run(`serve ${flags}`, { env });
    expect(status).toBe(2);
    expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(cause)]);
  });
});

// These only judge text, and open no socket.
describe("an address", () => {
  const parse = (text: string) => parseAddress("--listen", text, ["unix", "tcp", "fd"]);

  it.each(["unix:a", "unix:///a", "fd:3", "127.0.0.1:1", "LOCALHOST:1", "[::1]:1"])("%s is local", (text) => {
    expect(isLocal(parse(text))).toBe(true);
  });

  it.each([":1", "0.0.0.0:1", "[::]:1", "192.0.2.1:1", "127.example.com:1"])("%s needs mutual TLS", async (text) => {
    await expect(readMutualTls(parse(text), {})).rejects.toThrow("is not a loopback address");
    await expect(readMutualTls(parse(text), { tlsCert: "a", tlsKey: "b" })).rejects.toThrow("needs all of");
  });

  it.each(["", "unix:", "fd:x", "a:65536", "::1:80", "http://a:1", `unix:${"a".repeat(104)}`])(
    "%j is refused",
    (text) => {
      expect(() => parse(text)).toThrow("--listen");
    },
  );
});

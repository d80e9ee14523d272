import { once } from "node:events";
import { createServer } from "node:https";
import { pino } from "pino";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { startRig } from "../../../../test/proxmox/rig.js";
import { startProvider } from "../../../../test/support/bare-provider.js";
import { createAuthority } from "../../../../test/support/certificates.js";
import { requestFor } from "../../../conformance/requests.js";
import { createDriver } from "../../../driver/driver.js";
import { MINUTE } from "../../../support/clock.js";
import { proxmox } from "../entry.js";

describe("entry nodes", () => {
  it("one that is down is passed over, by writes too", async () => {
    const { create, classWith, simulator } = await startRig();
    await create(
      "m-1",
      classWith({}, { url: "https://down1.test:8006, https://down2.test:8006\nhttps://up.test:8006/api2/json/" }),
    );
    expect(simulator.inventory()["running VMs"]).toBe(1);
  });

  it("one that stops answering is left, and a write that it swallowed is not sent again", async () => {
    const { create, classWith, simulator } = await startRig();
    const hosts: string[] = [];
    let dead = false;
    simulator.intercept(async (request, pass) => {
      const { hostname } = new URL(request.url);
      hosts.push(hostname);
      if (hostname === "a.test" && dead) throw new Error("cut");
      const response = await pass();
      if (!request.url.endsWith("/clone")) return response;
      dead = true;
      hosts.length = 0;
      throw new Error("cut");
    });
    await create("m-1", classWith({}, { url: "https://a.test,https://b.test" }));
    expect(simulator.tally()["VMs cloned"]).toBe(1);
    expect(new Set(hosts)).toEqual(new Set(["b.test"]));
  });

  it("a proxy's rate limit in plain text is named", async () => {
    const { list, simulator } = await startRig();
    simulator.intercept(() => new Response("slow down", { status: 429, statusText: "Too Many Requests" }));
    await expect(list()).rejects.toMatchObject({
      code: "Unavailable",
      message: expect.stringContaining("answered 429: a rate limit is reached"),
    });
  });

  it("with all down, the call is Unavailable", async () => {
    const { list, classWith } = await startRig();
    await expect(list(classWith({}, { url: "https://down1.test,https://down2.test" }))).rejects.toMatchObject({
      code: "Unavailable",
    });
  });
});

describe("logins", () => {
  it("PVE_API, PVE_USER and PVE_PASSWORD serve a Secret without a URL, with one ticket until it is old", async () => {
    const { newDriver, sample, access, simulator, clock } = await startRig();
    const env = { PVE_API: `${simulator.url}/api2/json`, PVE_USER: access.username, PVE_PASSWORD: access.password };
    const { create, remove } = newDriver(env);
    const bare = { ...sample, secret: { userData: "#cloud-config" } };
    await create("m-1", bare);
    expect(access.tickets.size).toBe(1);
    clock.advance(121 * MINUTE);
    await remove("m-1", "", bare);
    expect(access.tickets.size).toBe(2);
    expect(simulator.requests.filter(({ status }) => status === 401)).toEqual([]);
  });

  it("a wrong token is Unauthenticated after one request", async () => {
    const { list, classWith, simulator } = await startRig();
    await expect(list(classWith({}, { tokenSecret: "wrong" }))).rejects.toMatchObject({ code: "Unauthenticated" });
    expect(simulator.requests).toHaveLength(1);
  });

  it("a second factor is named", async () => {
    const { list, sample, simulator } = await startRig();
    simulator.intercept(() => Response.json({ data: { ticket: "PVE:!tfa!", CSRFPreventionToken: "x", NeedTFA: 1 } }));
    const secret = { url: simulator.url, username: "mcm@pve", password: "correct" };
    await expect(list({ ...sample, secret })).rejects.toMatchObject({
      code: "Unauthenticated",
      message: expect.stringContaining("second factor"),
    });
  });

  it("a private CA is trusted by caCert, or skipped by insecure or PVE_INSECURE, and else refused", async () => {
    const { simulator, sample, classWith, access } = await startRig();
    const authority = await createAuthority();
    const server = createServer(await authority.issue("pve1"), async (incoming, outgoing) => {
      const { method, headers } = incoming;
      const body = method === "GET" ? null : Buffer.concat(await incoming.toArray());
      const response = await simulator.fetch(new Request(simulator.url + incoming.url, { method, headers, body }));
      outgoing.writeHead(response.status).end(await response.text());
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const url = `https://127.0.0.1:${server.address().port}`;
    const env = { PVE_API: url, PVE_USER: access.username, PVE_PASSWORD: access.password, PVE_INSECURE: "True" };
    const driver = createDriver({ providers: [proxmox], log: pino({ level: "silent" }), env });
    onTestFinished(() => driver.close());

    const trusting = [
      classWith({}, { url, caCert: authority.cert }),
      classWith({}, { url, insecure: "true" }),
      { ...sample, secret: {} },
    ];
    for (const machineClass of trusting)
      expect(await driver.listMachines(requestFor(machineClass))).toEqual({ machines: [], warnings: [] });
    await expect(driver.listMachines(requestFor(classWith({}, { url })))).rejects.toThrow("TLS failed");
  });
});

it("on PVE 8.2, errors in the status line alone are understood, and addresses need VM.Monitor", async () => {
  const { create, status, remove, cluster, access, simulator, clock } = await startRig();
  cluster().version = "8.2.4";
  access.acl["/pool/k8s"].push("VM.Monitor");
  const { providerId } = await create("m-1");
  clock.advance(MINUTE);
  expect((await status("m-1")).addresses).toHaveLength(1);
  cluster().quorate = false;
  await expect(create("m-2")).rejects.toMatchObject({
    code: "Unavailable",
    message: expect.stringContaining("no quorum"),
  });
  cluster().quorate = true;
  await remove("m-1", providerId);
  expect(simulator.inventory()["running VMs"]).toBe(0);
});

it("gives up an idle connection before pveproxy does", async () => {
  const { sample, clock } = await startRig();
  const connect = vi.fn(() => ({ exchange: () => Promise.reject(new Error("unused")), close() {} }));
  const provider = await startProvider(proxmox, clock, connect);
  await provider.create("m-1", sample).catch(() => undefined);
  await provider.close();
  expect(connect.mock.calls[0][0].idleMs).toBeLessThan(5000);
});

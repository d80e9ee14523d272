/** A kept clone: how it gets away from where it cannot start, and what the driver is told of it. */
import { describe, expect, it, type TestContext } from "vitest";
import { createTestClock } from "../../src/conformance/test-clock.js";
import { vsphere } from "../../src/providers/vsphere/entry.js";
import { MINUTE } from "../../src/support/clock.js";
import { createTransport } from "../../src/support/http/transport.js";
import { GIB, MIB } from "../../src/support/units.js";
import { startProvider } from "../support/bare-provider.js";
import { classFor, startServer } from "./server.js";

const EXHAUSTED = { code: "ResourceExhausted" };
const HOSTS = ["DC0_C0_H0", "DC0_C0_H1", "DC0_C0_H2"];
const MAY_NOT_MOVE = { denied: ["Resource.ColdMigrate"] };
const IN_POD = { datastoreCluster: "DC0_POD0" };
const IN_POOL = { computeCluster: undefined, resourcePool: "DC0_C0_RP1" };
const RUNNING = { powerState: "poweredOn" };

/** The Machine "node" has been refused, and every host is full. */
async function keep({ onTestFinished }: TestContext, firstSpec: object = {}) {
  const { control, url, close } = await startServer();
  const clock = createTestClock();
  const newProvider = () => startProvider(vsphere, clock, (tls) => createTransport(tls, {}));
  let provider = await newProvider();
  onTestFinished(() => provider.close().finally(close));
  const base = classFor(url);
  const classWith = (spec = {}, secret = {}) => ({
    ...base,
    providerSpec: { ...base.providerSpec, ...firstSpec, ...spec },
    secret: { ...base.secret, ...secret },
  });
  function attempt(spec = {}, secret = {}, name = "node") {
    clock.advance(2 * MINUTE);
    return provider.create(name, classWith(spec, secret));
  }
  const state = () => control("state", {});

  await control("knobs", { knobs: { noMemory: true } });
  const refusal = await attempt().catch((error) => error);
  expect(refusal).toMatchObject(EXHAUSTED);
  return {
    control,
    attempt,
    refusal,
    kept: (await state()).vms[0],
    vms: async () => (await state()).vms,
    calls: async () => (await state()).calls,
    turn: (knobs = {}) => control("knobs", { knobs }),
    stock: (name = "node") => provider.stock(name, classWith()),
    release: (parts, signal?: AbortSignal) => provider.release("node", classWith(), parts, signal),
    async restart() {
      await provider.close();
      provider = await newProvider();
    },
  };
}

function expectNoMove(calls: Record<string, number>) {
  expect([calls.CloneVM_Task, calls.RelocateVM_Task, calls.Destroy_Task]).toEqual([1, undefined, undefined]);
}

describe.concurrent("a kept clone", () => {
  it.for([{}, IN_POOL])(
    "starts on the host with room, after a restart and with no new privilege: %o",
    async (spec, test) => {
      const { kept, restart, turn, attempt, vms, calls } = await keep(test, spec);
      const host = HOSTS.find((one) => one !== kept.host);
      await restart();
      await turn({ ...MAY_NOT_MOVE, fullHosts: HOSTS.filter((one) => one !== host) });
      await attempt();
      expect(await vms()).toMatchObject([{ ...RUNNING, id: kept.id, host }]);
      expectNoMove(await calls());
    },
  );

  it("stays on the one host that its class names", async (test) => {
    const { turn, attempt, vms } = await keep(test, { hostSystem: HOSTS[1] });
    await turn({ fullHosts: [HOSTS[1]] });
    await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
    expect(await vms()).toMatchObject([{ host: HOSTS[1], powerState: "poweredOff" }]);
  });

  it("leaves a host in maintenance, and waits as for any shortage while no other takes it", async (test) => {
    const { kept, turn, attempt, vms } = await keep(test);
    await turn({ noMemory: true, maintenance: [kept.host] });
    await expect(attempt()).rejects.toMatchObject({
      message: expect.stringContaining("its host is in maintenance"),
      shortages: [{ resource: "hosts" }],
      kept: [{ unused: true }],
    });
    await turn({ maintenance: [kept.host] });
    await attempt();
    expect(await vms()).toMatchObject([{ ...RUNNING, id: kept.id, host: expect.not.stringMatching(kept.host) }]);
  });

  it.for([{ noMemory: true }, { poolLimit: true }, { noSwapSpace: true }])(
    "is neither moved nor remade while it could start nowhere: %o",
    async (knobs, test) => {
      const { kept, control, turn, attempt, vms, calls } = await keep(test, IN_POD);
      await control("join-pod", { name: "LocalDS_0" });
      await turn(knobs);
      for (let count = 0; count < 3; count++) await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
      expect(await vms()).toEqual([kept]);
      expectNoMove(await calls());
    },
  );

  it("is neither moved nor remade for a host that sees its files, and has refused to start it too", async (test) => {
    const { kept, turn, attempt, vms, calls } = await keep(test);
    await turn({ ...MAY_NOT_MOVE, poolLimit: true, fullHosts: [kept.host] });
    await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
    expect(await vms()).toMatchObject([{ id: kept.id, powerState: "poweredOff" }]);
    expectNoMove(await calls());
  });

  it("gets each attempt's user data, and is written to only when that differs", async (test) => {
    const { restart, turn, attempt, vms, calls } = await keep(test, { templateVM: "ubuntu" });
    for (const userData of ["token-2", "token-3"]) {
      await expect(attempt({}, { userData })).rejects.toMatchObject(EXHAUSTED);
      expect((await vms())[0].vApp["user-data"]).toBe(btoa(userData));
      await restart();
    }
    await turn();
    await attempt({}, { userData: "token-3" });
    expect(await calls()).toMatchObject({ CloneVM_Task: 1, ReconfigVM_Task: 3 });
  });
});

describe.concurrent("a clone whose datastore is full, while another of its datastore cluster has space,", () => {
  async function fill(test: TestContext, knobs = {}) {
    const rig = await keep(test, IN_POD);
    await rig.control("join-pod", { name: "LocalDS_0" });
    await rig.control("free-space", { name: "LocalDS_1", bytes: 256 * MIB });
    await rig.turn(knobs);
    return rig;
  }
  const elsewhere = { ...RUNNING, folder: "gardener", disks: [{ file: expect.stringMatching(/^\[LocalDS_0]/) }] };

  it("is moved, also after a restart", async (test) => {
    const { kept, restart, attempt, vms } = await fill(test);
    await restart();
    await attempt();
    expect(await vms()).toMatchObject([{ ...elsewhere, id: kept.id }]);
  });

  it("is remade if it may not be moved", async (test) => {
    const { kept, attempt, vms } = await fill(test, MAY_NOT_MOVE);
    await attempt();
    expect(await vms()).toMatchObject([{ ...elsewhere, id: expect.not.stringMatching(kept.id) }]);
  });

  it.for(["a restart", "a start by hand"])(
    "stays after %s if it may not be moved, and says what it lacks",
    async (event, test) => {
      const { kept, control, restart, attempt, vms } = await fill(test, MAY_NOT_MOVE);
      if (event === "a restart") await restart();
      else for (const on of [true, false]) await control("power", { vm: kept.id, on });
      await expect(attempt()).rejects.toMatchObject({
        shortages: [{ resource: "storage", scope: "datastore LocalDS_1", amount: 0.25 }],
      });
      expect(await vms()).toMatchObject([{ id: kept.id, vmx: kept.vmx }]);
    },
  );

  it("stays while it has another's disk", async (test) => {
    const { kept, control, attempt, calls } = await fill(test);
    await control("attach", { vm: kept.id, firstClass: true });
    await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
    expectNoMove(await calls());
  });
});

describe.concurrent("a class that changes during the wait", () => {
  it("to less memory and another network starts the clone that it has", async (test) => {
    const { kept, turn, attempt, vms } = await keep(test);
    await turn();
    await attempt({ memory: 256, network: "VM Network" });
    expect(await vms()).toMatchObject([
      { ...RUNNING, id: kept.id, memory: 256, cards: [{ backing: { deviceName: "VM Network" } }] },
    ]);
  });

  it.for([
    [IN_POOL, { pool: "DC0_C0_RP1" }],
    [{ hostSystem: "DC0_H0" }, { host: "DC0_H0" }],
    [IN_POD, { vmx: expect.stringMatching(/^\[LocalDS_1]/) }],
  ])("to %o has its clone moved there, also after a restart", async ([spec, place], test) => {
    const { kept, restart, turn, attempt, vms } = await keep(test);
    await restart();
    await turn();
    await attempt(spec);
    expect(await vms()).toMatchObject([{ ...RUNNING, ...place, id: kept.id }]);
  });

  it.for([false, true])(
    "to another pool starts without the privilege to move (restart: %s)",
    async (restarts, test) => {
      const { restart, turn, attempt, vms } = await keep(test);
      if (restarts) await restart();
      await turn(MAY_NOT_MOVE);
      await attempt(IN_POOL);
      expect(await vms()).toMatchObject([{ ...RUNNING, pool: restarts ? "Resources" : "DC0_C0_RP1" }]);
    },
  );

  it.for([false, true])(
    "to another template and a smaller disk gets a new clone only on proof (restart: %s)",
    async (restarts, test) => {
      const { restart, turn, attempt, vms } = await keep(test, { systemDisk: { size: 20 } });
      if (restarts) await restart();
      await turn();
      await attempt({ templateVM: "ubuntu", systemDisk: { size: 15 } }, { userData: "token-2" });
      const old = { disks: [{ bytes: 20 * GIB }], options: { "guestinfo.userdata": btoa("token-2") } };
      const fresh = { disks: [{ bytes: 15 * GIB }], vApp: { "user-data": btoa("token-2") } };
      expect(await vms()).toMatchObject([{ ...RUNNING, ...(restarts ? old : fresh) }]);
    },
  );

  it("to a template that does not exist does not cost the clone", async (test) => {
    const { kept, attempt, vms } = await keep(test);
    await expect(attempt({ templateVM: "no-such" })).rejects.toMatchObject({ code: "InvalidArgument" });
    expect(await vms()).toEqual([kept]);
  });
});

describe.concurrent("what the driver is told", () => {
  it("a kept clone is one part, which is unused only for the process that made it", async (test) => {
    const { kept, refusal, stock, restart, vms } = await keep(test, { systemDisk: { size: 20 } });
    const part = { kind: "vm", id: kept.id, uses: [{ resource: "storage", scope: "datastore LocalDS_0", amount: 20 }] };
    expect(refusal.kept).toMatchObject([{ ...part, unused: true }]);
    expect(await stock()).toMatchObject({ hasServer: false, kept: [{ ...part, unused: true }] });
    await restart();
    expect(await stock()).toMatchObject({ hasServer: false, kept: [{ ...part, unused: false }] });
    expect(await stock("none")).toEqual({ hasServer: false, kept: [] });
    expect(await vms()).toEqual([kept]);
  });

  it("a VM that runs or has run is a server", async (test) => {
    const { kept, control, stock } = await keep(test);
    for (const on of [true, false]) {
      await control("power", { vm: kept.id, on });
      expect(await stock()).toEqual({ hasServer: true, kept: [] });
    }
  });

  it("a clone that finds no space says how much is lacking, if the figures show it", async (test) => {
    const { control, turn, attempt } = await keep(test);
    const shortage = { resource: "storage", scope: "datastore LocalDS_0" };
    await turn({ noSpace: true });
    await expect(attempt({}, {}, "new")).rejects.toMatchObject({ shortages: [{ ...shortage, amount: undefined }] });
    await control("free-space", { name: "LocalDS_0", bytes: 256 * MIB });
    await expect(attempt({}, {}, "new")).rejects.toMatchObject({
      shortages: [{ ...shortage, amount: expect.closeTo(0.25) }],
    });
  });

  it("a release removes only the clone that it names, and nothing once it is canceled", async (test) => {
    const { refusal, release, vms } = await keep(test);
    const [part] = refusal.kept;
    expect(await release([])).toEqual([]);
    expect(await release([{ ...part, id: "vm-1" }])).toEqual([]);
    await expect(release([part], AbortSignal.abort())).rejects.toThrow();
    expect(await vms()).toHaveLength(1);
    expect(await release([part])).toEqual([part]);
    expect(await vms()).toEqual([]);
  });
});

/** A kept VM: how it gets away from where it cannot start, and what the driver is told of it. */
import { describe, expect, it } from "vitest";
import { startRig } from "../../../test/proxmox/rig.js";
import { addTemplate } from "../../simulators/proxmox/sample.js";
import { MINUTE } from "../../support/clock.js";
import { GIB } from "../../support/units.js";

const EXHAUSTED = { code: "ResourceExhausted" };
const HUGE_PAGES = "kvm: cannot set up guest memory 'pc.ram': Cannot allocate memory";
const ONE_MACHINE = { "running VMs": 1, "stopped VMs": 0, ISOs: 1 };
const STORAGES = ["ceph", "local-lvm"];

async function start(storage = "ceph") {
  const rig = await startRig();
  const { cluster, access, clock } = rig;
  access.acl["/vms"].push("VM.Clone");
  access.acl["/storage/local-lvm"] = access.acl["/storage/ceph"];
  for (const index of [1, 2, 3])
    addTemplate(cluster(), { vmid: 8000 + index, node: `pve${index}`, storage: "local-lvm" }, { name: "local" });
  const classWith = (spec = {}, secret = {}) =>
    rig.classWith({ ...(storage !== "ceph" && { template: { name: "local" } }), ...spec }, secret);
  let provider = await rig.newProvider();
  const later = () => {
    clock.advance(MINUTE);
    cluster().sample();
    return provider;
  };
  return {
    ...rig,
    attempt: (spec = {}, secret = {}, name = "m-1") => later().create(name, classWith(spec, secret)),
    stock: (name = "m-1") => later().stock(name, classWith()),
    release: (parts, signal?: AbortSignal) => later().release("m-1", classWith(), parts, signal),
    async restart() {
      provider = await rig.newProvider();
    },
    free: (name: string) => Object.assign(rig.node(name), { hostBytes: 0, startError: undefined }),
    /** The VM's disks and ISOs, as "storage on node". */
    files: () =>
      cluster()
        .volumes.filter(({ volid }) => /:vm-\d{6}-|:iso\//.test(volid))
        .map(({ volid, node = "all" }) => `${volid.split(":")[0]} on ${node}`)
        .sort(),
  };
}

/** m-1 waits on pve1, and every node is full. */
async function keep(storage = "ceph") {
  const rig = await start(storage);
  rig.simulator.setCapacity("full");
  const refusal = await rig.attempt().catch((error) => error);
  expect(refusal).toMatchObject(EXHAUSTED);
  expect(rig.vms()).toMatchObject([{ node: "pve1" }]);
  return { ...rig, refusal, serial: rig.vm("m-1").serial };
}

describe.each(STORAGES)("a kept VM on %s", (storage) => {
  it("is migrated to a node with room after a restart, and leaves nothing behind", async () => {
    const { restart, free, attempt, vms, serial, files, simulator } = await keep(storage);
    await restart();
    free("pve3");
    await attempt();
    expect(vms()).toMatchObject([{ serial, node: "pve3" }]);
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
    expect(files()).toEqual([storage === "ceph" ? "ceph on all" : "local-lvm on pve3", "mcm-iso on pve3"]);
  });

  it.each([true, false])("goes to each node once while all refuse unseen (migration: %s)", async (mayMigrate) => {
    const { attempt, cluster, vm, forbidMigration, node, simulator } = await start(storage);
    if (!mayMigrate) forbidMigration();
    for (const one of cluster().nodes) one.startError = HUGE_PAGES;
    const tenant = cluster().addGuest({ vmid: 200, node: "pve1", startedAt: 0, config: { memory: "8192" } });
    const homes = [];
    for (let count = 0; count < 6; count++) {
      await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
      homes.push(vm("m-1").node);
    }
    expect(homes).toEqual(["pve2", "pve3", "pve1", "pve1", "pve1", "pve1"]);

    // It returns to a node that has refused it, once that has gained room.
    tenant.node = "pve2";
    await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
    cluster().guests.delete(tenant.vmid);
    node("pve2").startError = undefined;
    await attempt();
    expect(vm("m-1").node).toBe("pve2");
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("is only started, and never moved, while every node is full", async () => {
    const { attempt, restart, record } = await keep(storage);
    const { writes } = record();
    for (let count = 0; count < 4; count++) {
      await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
      if (count === 1) await restart();
    }
    expect(writes()).toEqual(Array(4).fill(expect.stringMatching(/^POST \/nodes\/pve1\/.*start$/)));
  });
});

describe("a kept VM", () => {
  it("waits unharmed for its own node after a restart, if the login may not migrate it", async () => {
    const { restart, free, attempt, vms, serial, forbidMigration, record } = await keep();
    forbidMigration();
    await restart();
    free("pve3");
    const { writes } = record();
    await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
    expect(writes()).toEqual([expect.stringMatching(/start$/)]);
    free("pve1");
    await attempt();
    expect(vms()).toMatchObject([{ serial, node: "pve1" }]);
  });

  it("is cloned anew on a shared storage that has space for only one", async () => {
    const { free, attempt, vms, cluster, forbidMigration } = await keep();
    forbidMigration();
    cluster().storages[0].totalBytes = 30 * GIB;
    free("pve3");
    await attempt();
    expect(vms()).toMatchObject([{ node: "pve3", startedAt: expect.any(Number) }]);
  });

  it("leaves a node that strangers have filled for one whose memory only looks used", async () => {
    const { attempt, cluster, node, vms } = await keep();
    cluster().addGuest({ vmid: 200, node: "pve1", startedAt: 0, config: { memory: `${254 * 1024}` } });
    node("pve2").overcommitBytes = 100 * GIB;
    await attempt();
    expect(vms()).toMatchObject([{ node: "pve2", startedAt: expect.any(Number) }, { vmid: 200 }]);
  });

  it("is one of only as many that move as there is room for", async () => {
    const { attempt, simulator, node, vms, forbidMigration } = await start();
    const names = ["a", "b", "c"];
    forbidMigration();
    simulator.setCapacity("full");
    node("pve3").online = false;
    await Promise.allSettled(names.map((name) => attempt({}, {}, name)));
    Object.assign(node("pve3"), { online: true, hostBytes: 0, memoryBytes: 7 * GIB });
    await Promise.allSettled(names.map((name) => attempt({}, {}, name)));
    expect(vms()).toHaveLength(3);
    expect(simulator.tally()["VMs destroyed"]).toBe(1);
    expect(simulator.inventory()["running VMs"]).toBe(1);
  });

  it("whose disk cannot grow goes to a node whose storage has space", async () => {
    const { attempt, restart, simulator, cluster, vms, files } = await start("local-lvm");
    cluster().storages[1].type = "lvm";
    simulator.intercept((request, pass) => {
      if (request.url.endsWith("/clone")) cluster().addVolume("pve1", "local-lvm:vm-200-disk-0", 1985 * GIB);
      return pass();
    });
    await expect(attempt()).rejects.toMatchObject({ shortages: [{ scope: "storage local-lvm on node pve1" }] });
    await expect(attempt({ nodes: ["pve1"] })).rejects.toMatchObject({
      shortages: [{ resource: "storage", amount: expect.closeTo(9, 1) }],
    });
    await restart();
    await attempt();
    expect(vms()).toMatchObject([{ node: "pve2", config: { scsi0: expect.stringContaining("size=20G") } }]);
    expect(files()).toEqual(["local-lvm on pve2", "mcm-iso on pve2"]);
  });

  it("whose migration fails is not migrated again for an hour, and starts at home with its user data", async () => {
    const { attempt, restart, free, simulator, node, vm, clock } = await keep();
    await restart();
    free("pve3");
    simulator.intercept((request, pass) => {
      if (request.url.endsWith("/migrate")) node("pve3").online = false;
      return pass();
    });
    const migrations = () => simulator.requests.filter(({ path }) => path.endsWith("/migrate")).length;
    await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
    simulator.intercept(undefined);
    node("pve3").online = true;
    await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
    expect(migrations()).toBe(1);
    expect(vm("m-1")).toMatchObject({ node: "pve1", config: { scsi30: expect.stringContaining("-m-1.iso") } });
    clock.advance(60 * MINUTE);
    await attempt();
    expect(vm("m-1").node).toBe("pve3");
  });

  it("is found again when the answer to its migration is lost", async () => {
    const { attempt, free, simulator, vms, serial } = await keep();
    free("pve3");
    simulator.intercept(async (request, pass) => {
      const answer = await pass();
      if (request.url.endsWith("/migrate")) throw new Error("cut");
      return answer;
    });
    await attempt();
    expect(vms()).toMatchObject([{ serial, node: "pve3" }]);
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("on a node that is offline is no shortage, so that MCM's clock runs, and gets no twin", async () => {
    const { attempt, free, node, vms, serial } = await keep();
    node("pve1").online = false;
    free("pve3");
    await expect(attempt()).rejects.toMatchObject({ code: "Unavailable" });
    expect(vms()).toMatchObject([{ serial }]);
  });

  it("that has its ISO on IDE gets the next one on SCSI, and no second disc", async () => {
    const { attempt, restart, simulator, vm } = await keep();
    const { scsi30, ...rest } = vm("m-1").config;
    vm("m-1").config = { ...rest, ide2: scsi30, boot: "order=scsi0;ide2" };
    await restart();
    simulator.setCapacity("free");
    await attempt({}, { userData: "renewed" });
    const { ide2, boot, scsi30: now } = vm("m-1").config;
    expect({ ide2, boot, now }).toEqual({ boot: "order=scsi0;scsi30", now: expect.stringContaining("-m-1.iso") });
    expect(simulator.inventory()).toEqual({ "running VMs": 1, "stopped VMs": 0, ISOs: 1 });
  });

  it("gets each attempt's user data, and is written to only when that differs", async () => {
    const { attempt, restart, simulator, cluster, vm, record } = await keep();
    const inDrive = () => cluster().volume("pve1", vm("m-1").config.scsi30.split(",")[0])?.data?.toString();
    for (const userData of ["token-2", "token-3"]) {
      await expect(attempt({}, { userData })).rejects.toMatchObject(EXHAUSTED);
      expect(inDrive()).toContain(userData);
      await restart();
    }
    simulator.setCapacity("free");
    const { writes } = record();
    await attempt({}, { userData: "token-3" });
    expect(writes()).toEqual([expect.stringMatching(/start$/)]);
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });
});

describe("a class that changes during the wait", () => {
  it("to less memory starts the VM that it has", async () => {
    const { attempt, node, vms, serial } = await keep();
    node("pve1").hostBytes -= 2 * GIB;
    await attempt({ memoryMiB: 2048 });
    expect(vms()).toMatchObject([{ serial, config: { memory: "2048" }, startedAt: expect.any(Number) }]);
  });

  it.each([false, true])("to other nodes has its VM there (restart: %s)", async (restarts) => {
    const { attempt, simulator, restart, vms } = await keep();
    if (restarts) await restart();
    simulator.setCapacity("free");
    await attempt({ nodes: ["pve2"] });
    expect(vms()).toMatchObject([{ node: "pve2" }]);
  });

  it.each([
    [false, /^local-lvm:.*size=10G/],
    [true, /^ceph:.*size=20G/],
  ])("to another template and a smaller disk gets a new clone only on proof (restart: %s)", async (restarts, disk) => {
    const { attempt, simulator, restart, vms } = await keep();
    if (restarts) await restart();
    simulator.setCapacity("free");
    await attempt({ template: { name: "local" }, rootDisk: { sizeGiB: 10 } });
    expect(vms()).toMatchObject([{ config: { scsi0: expect.stringMatching(disk) } }]);
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("to a template that does not exist does not cost the VM", async () => {
    const { attempt, vms, serial } = await keep();
    await expect(attempt({ template: { name: "no-such" } })).rejects.toMatchObject(EXHAUSTED);
    expect(vms()).toMatchObject([{ serial }]);
  });
});

describe("what the driver is told", () => {
  it("a kept VM is one part, which is unused only for the process that made it", async () => {
    const { refusal, stock, restart, vm, record } = await keep();
    const uses = [
      { resource: "storage", scope: "storage ceph", amount: 20 },
      { resource: "storage", scope: "storage mcm-iso on node pve1", amount: (88 * 1024) / GIB },
    ];
    const part = { kind: "vm", id: `${vm("m-1").vmid}`, uses };
    expect(refusal.kept).toMatchObject([{ ...part, unused: true }]);
    const { writes } = record();
    expect(await stock()).toMatchObject({ hasServer: false, kept: [{ ...part, unused: true }] });
    await restart();
    expect(await stock()).toMatchObject({ hasServer: false, kept: [{ ...part, unused: false }] });
    expect(await stock("none")).toEqual({ hasServer: false, kept: [] });
    expect(writes()).toEqual([]);
  });

  it("a VM that is locked, runs or has run is a server", async () => {
    const { stock, attempt, simulator, vm } = await keep();
    const server = { hasServer: true, kept: [] };
    vm("m-1").config.lock = "clone";
    expect(await stock()).toEqual(server);
    delete vm("m-1").config.lock;
    simulator.setCapacity("free");
    await attempt();
    expect(await stock()).toEqual(server);
    vm("m-1").startedAt = undefined;
    expect(await stock()).toEqual(server);
  });

  it("50 Machines cost two reads each, and share the list", async () => {
    const { newProvider, simulator, sample, record } = await start();
    simulator.setCapacity("full");
    const names = Array.from({ length: 50 }, (_, index) => `m-${index}`);
    const [first, second] = [await newProvider(), await newProvider()];
    await Promise.allSettled(names.map((name) => first.create(name, sample)));
    const { all } = record();
    const stocks = await Promise.all(names.map((name) => second.stock(name, sample)));
    expect(stocks.flatMap(({ kept }) => kept)).toHaveLength(50);
    expect(all().length).toBeLessThanOrEqual(2 * 50 + 4);
  });

  it("a shared storage that is full is one shortage, with its amount", async () => {
    const { attempt, cluster } = await start();
    cluster().storages[0].totalBytes = 19 * GIB;
    await expect(attempt()).rejects.toMatchObject({
      shortages: [{ resource: "storage", scope: "storage ceph", amount: expect.closeTo(5, 1) }],
    });
  });
});

describe("a release", () => {
  it("removes only the VM that it names, and nothing once it is canceled", async () => {
    const { refusal, release, vms, files } = await keep();
    const [part] = refusal.kept;
    expect(await release([])).toEqual([]);
    expect(await release([{ ...part, id: "100" }])).toEqual([]);
    await expect(release([part], AbortSignal.abort())).rejects.toThrow();
    expect(vms()).toHaveLength(1);
    expect(await release([part])).toMatchObject([{ kind: "vm", id: part.id, uses: part.uses }]);
    expect([...vms(), ...files()]).toEqual([]);
  });

  it.each([false, true])("takes a VM that was migrated, unless it ran on its first node (%s)", async (hasRun) => {
    const { refusal, release, attempt, free, node, vms, simulator, access, clock, vm } = await keep();
    free("pve1");
    for (const action of hasRun ? ["start", "stop"] : []) {
      const url = `${simulator.url}/api2/json/nodes/pve1/qemu/${vm("m-1").vmid}/status/${action}`;
      const headers = { authorization: `PVEAPIToken=${access.tokenID}=${access.tokenSecret}` };
      await simulator.fetch(new Request(url, { method: "POST", headers }));
      clock.advance(MINUTE);
    }
    simulator.setCapacity("full");
    free("pve3");
    node("pve3").startError = HUGE_PAGES;
    await expect(attempt()).rejects.toMatchObject(EXHAUSTED);
    expect(vms()).toMatchObject([{ node: "pve3" }]);
    await release(refusal.kept);
    expect(vms()).toHaveLength(Number(hasRun));
  });
});

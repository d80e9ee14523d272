import { describe, expect, it } from "vitest";
import { type Rig, startRig } from "../../../test/proxmox/rig.js";
import { DEFAULT_PERIOD_MS } from "../../driver/period.js";
import { addTemplate } from "../../simulators/proxmox/sample.js";
import { MINUTE } from "../../support/clock.js";
import { GIB } from "../../support/units.js";

const EXHAUSTED = { code: "ResourceExhausted" };
const NO_MEMORY = "kvm: cannot set up guest memory 'pc.ram': Cannot allocate memory";

const names = (count: number) => Array.from({ length: count }, (_, index) => `m-${index}`);
const countsOf = ({ cluster, vms }: Rig) =>
  cluster().nodes.map(({ name }) => vms().filter(({ node }) => node === name).length);

/** What each node has for guests, beside the host's reserve of a small node. The sample class takes 4 GiB. */
function setMemory({ cluster }: Rig, ...gib: number[]) {
  for (const [index, node] of cluster().nodes.entries())
    Object.assign(node, { memoryBytes: (gib[index] + 2) * GIB, hostBytes: 2 * GIB });
  cluster().sample();
}

describe("placement", () => {
  it("spreads a class over the nodes, whatever their size, also across a restart", async () => {
    const rig = await startRig();
    setMemory(rig, 512, 64, 32);
    await Promise.all(names(4).map((name) => rig.create(name)));
    await rig.newDriver().create("later");
    await rig.newDriver().create("last");
    expect(countsOf(rig)).toEqual([2, 2, 2]);
  });

  it("counts creates in flight, and refuses the rest before anything is cloned", async () => {
    const rig = await startRig();
    setMemory(rig, 4, 8, 13);
    const ends = await Promise.allSettled(names(9).map((name) => rig.create(name)));
    expect(ends.flatMap((end) => (end.status === "rejected" ? end.reason.code : []))).toEqual(
      Array(3).fill("ResourceExhausted"),
    );
    expect(countsOf(rig)).toEqual([1, 2, 3]);
    expect(rig.simulator.tally()["VMs cloned"]).toBe(6);
  });

  it("counts stopped guests and containers, and says what each node has left", async () => {
    const rig = await startRig();
    rig.cluster().addGuest({ vmid: 200, node: "pve1", config: { name: "stopped", memory: "6144" } });
    rig.cluster().addGuest({ vmid: 201, node: "pve2", type: "lxc", config: { memory: "7168" } });
    setMemory(rig, 8, 8, 2);
    const { writes } = rig.record();
    await expect(rig.create("m-1")).rejects.toThrow(
      "node pve1 has 2048 MiB left, node pve2 has 1024 MiB left, node pve3 has 2048 MiB left",
    );
    expect(writes()).toEqual([]);
  });

  it.each([200, 0])("overcommits with memoryOvercommitPercent %i", async (memoryOvercommitPercent) => {
    const rig = await startRig();
    setMemory(rig, 0, 0, 0);
    for (const node of rig.cluster().nodes) node.overcommitBytes = 8 * GIB;
    await rig.create("m-1", rig.classWith({ memoryOvercommitPercent }));
    expect(rig.simulator.inventory()["running VMs"]).toBe(1);
  });

  it.each([
    [{}, 8, 1],
    [{}, 256, 60],
    [{ memoryOvercommitPercent: 100 }, 8, 2],
    [{ memoryOvercommitPercent: 50 }, 256, 32],
  ])("leaves the host its reserve unless the class says otherwise: %j, %i GiB", async (spec, gib, room) => {
    const rig = await startRig();
    setMemory(rig, gib - 2, 0, 0);
    expect(await rig.check(rig.classWith(spec))).toContainEqual(expect.objectContaining({ room }));
  });

  it("keeps a pool spread through a roll to a new class, beside another pool of that class", async () => {
    const rig = await startRig();
    setMemory(rig, 512, 64, 32);
    const nodesOf = (pool: string) =>
      rig.vms().flatMap(({ node, config }) => (config.name.startsWith(pool) ? node : []));
    const newer = { ...rig.sample, name: "newer" };
    await rig.create("web-6b7c8-aaaaa");
    await rig.create("web-6b7c8-bbbbb");
    // The new class has no VM yet, and the largest node has the most memory left.
    rig.clock.advance(MINUTE);
    await rig.newDriver().create("web-9d4f5-ccccc", newer);
    expect(nodesOf("web").sort()).toEqual(["pve1", "pve2", "pve3"]);
    await Promise.all(["aaaaa", "bbbbb", "ccccc"].map((suffix) => rig.create(`db-5c6d7-${suffix}`, newer)));
    expect(nodesOf("db").sort()).toEqual(["pve1", "pve2", "pve3"]);
  });

  it("gives a deleted VM's room to the next create at once", async () => {
    const rig = await startRig();
    setMemory(rig, 4, 1, 1);
    await rig.remove("m-1", (await rig.create("m-1")).providerId);
    await rig.create("m-2");
    expect(countsOf(rig)).toEqual([1, 0, 0]);
  });

  it("counts full clones in flight against a shared storage", async () => {
    const rig = await startRig();
    rig.cluster().storages[0].totalBytes = 50 * GIB;
    rig.cluster().sample();
    const ends = await Promise.allSettled(names(3).map((name) => rig.create(name)));
    expect(ends[2]).toMatchObject({
      reason: { ...EXHAUSTED, message: expect.stringContaining("storage ceph has 5 of 20 GiB left") },
    });
    expect(rig.simulator.tally()["VMs cloned"]).toBe(2);
  });

  it("with local storage, uses each node's own template and passes over a node without one or without space", async () => {
    const rig = await startRig();
    const { cluster, access, record, create, classWith } = rig;
    access.acl["/vms"].push("VM.Clone");
    access.acl["/storage/local-lvm"] = access.acl["/storage/ceph"];
    for (const index of [2, 3])
      addTemplate(cluster(), { vmid: 8000 + index, node: `pve${index}`, storage: "local-lvm" }, { name: "local" });
    cluster().sample();
    const local = classWith({ template: { name: "local" } });
    const { writes } = record();
    await Promise.all(names(2).map((name) => create(name, local)));
    expect(
      writes()
        .filter((request) => request.endsWith("/clone"))
        .sort(),
    ).toEqual(["POST /nodes/pve2/qemu/8002/clone", "POST /nodes/pve3/qemu/8003/clone"]);

    cluster().addVolume("pve2", "local-lvm:vm-200-disk-0", 1970 * GIB);
    cluster().sample();
    await Promise.all(["a", "b"].map((name) => create(name, local)));
    expect(countsOf(rig)).toEqual([0, 1, 3]);
  });

  it("a storage that fills up during the clone is a shortage too", async () => {
    const { cluster, create, simulator, vms } = await startRig();
    simulator.intercept((request, pass) => {
      if (request.url.endsWith("/clone")) Object.assign(cluster().storages[0], { type: "lvm", totalBytes: 5 * GIB });
      return pass();
    });
    await expect(create("m-1")).rejects.toMatchObject({
      ...EXHAUSTED,
      message: expect.stringContaining("not enough free space"),
    });
    expect(vms()).toEqual([]);
  });
});

describe("a VM that did not start for lack of memory", () => {
  async function keep() {
    const rig = await startRig();
    rig.simulator.setCapacity("full");
    await expect(rig.create("m-1")).rejects.toMatchObject({
      ...EXHAUSTED,
      message: expect.stringMatching(/Cannot allocate memory.*kept for the next attempt: VM/),
    });
    rig.clock.advance(DEFAULT_PERIOD_MS);
    return { ...rig, kept: rig.vm("m-1") };
  }

  it("is only started on the next attempts", async () => {
    const { create, simulator, record, kept, clock } = await keep();
    const { writes } = record();
    await expect(create("m-1")).rejects.toMatchObject(EXHAUSTED);
    simulator.setCapacity("free");
    clock.advance(DEFAULT_PERIOD_MS);
    await create("m-1");
    expect(writes()).toEqual(Array(2).fill(`POST /nodes/${kept.node}/qemu/${kept.vmid}/status/start`));
  });

  it("is cloned anew when its node is still full and another has room, if it may not be migrated", async () => {
    const { create, simulator, node, vms, cluster, kept, forbidMigration } = await keep();
    forbidMigration();
    expect(kept.node).toBe("pve1");
    node("pve3").hostBytes = 0;
    cluster().sample();
    await create("m-1");
    expect(vms()).toMatchObject([{ node: "pve3" }]);
    expect(simulator.inventory()).toEqual({ "running VMs": 1, "stopped VMs": 0, ISOs: 1 });
  });

  it("stays where it is once the Machine has its provider ID", async () => {
    const { create, node, vms, cluster, kept, sample } = await keep();
    node("pve3").hostBytes = 0;
    cluster().sample();
    await expect(create("m-1", sample, `proxmox://r1/${kept.vmid}`)).rejects.toMatchObject(EXHAUSTED);
    expect(vms()).toEqual([kept]);
  });

  it("is not started on a node that strangers have filled meanwhile", async () => {
    const { create, cluster, record, clock } = await keep();
    for (const [index, { name: node }] of cluster().nodes.entries()) {
      const config = { name: "large", memory: `${241 * 1024}` };
      cluster().addGuest({ vmid: 200 + index, node, startedAt: clock.now(), config });
    }
    cluster().sample();
    const { writes } = record();
    await expect(create("m-1")).rejects.toThrow(
      /node pve1 has 2252 MiB left; kept for the next attempt: VM \d+ on node pve1/,
    );
    expect(writes()).toEqual([]);
  });

  it("tries each node once when the figures show no shortage, and then stays", async () => {
    const { create, cluster, vm, clock, simulator, forbidMigration } = await startRig();
    forbidMigration();
    for (const node of cluster().nodes) node.startError = NO_MEMORY;
    const homes = [];
    for (let attempt = 0; attempt < 5; attempt++) {
      await expect(create("m-1")).rejects.toMatchObject(EXHAUSTED);
      homes.push(vm("m-1").node);
      clock.advance(DEFAULT_PERIOD_MS);
    }
    expect(homes).toEqual(["pve1", "pve2", "pve3", "pve3", "pve3"]);
    expect(simulator.tally()["VMs cloned"]).toBe(3);
  });

  it("gives way when another class needs its space", async () => {
    const { create, cluster, classWith, vms, simulator } = await keep();
    cluster().storages[0].totalBytes = 30 * GIB;
    simulator.setCapacity("free");
    await create("other", { ...classWith({}), name: "pool-b" });
    expect(vms()).toMatchObject([{ config: { name: "other" } }]);
  });
});

it("any other failed start is no shortage, and gives QEMU's reason", async () => {
  const { create, classWith, access } = await startRig();
  access.acl["/sdn"] = ["SDN.Use"];
  await expect(create("m-1", classWith({ networks: [{ bridge: "vmbr7" }] }))).rejects.toMatchObject({
    code: "Internal",
    message: expect.stringContaining("QEMU exited with code 1 (bridge 'vmbr7' does not exist)"),
  });
});

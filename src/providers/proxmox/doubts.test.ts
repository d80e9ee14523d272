/** What is removed and what is spared when marks are old, a node is down, or a VM changes in the middle of a call. */
import { describe, expect, it } from "vitest";
import { type Rig, startRig } from "../../../test/proxmox/rig.js";
import { requestFor } from "../../conformance/requests.js";
import { addTemplate } from "../../simulators/proxmox/sample.js";
import { MINUTE, SECOND } from "../../support/clock.js";
import { createController } from "../../support/signals.js";
import { GIB } from "../../support/units.js";
import { digest } from "./ownership.js";

const NOTHING = { "running VMs": 0, "stopped VMs": 0, ISOs: 0 };
const ONE_MACHINE = { "running VMs": 1, "stopped VMs": 0, ISOs: 1 };
const ONE_CLONE = { "running VMs": 0, "stopped VMs": 1, ISOs: 1 };
const REFUSED = { code: "FailedPrecondition" };
const LEFTOVER = "proxmox-leftover://m-1";

async function running(spec = {}) {
  const rig = await startRig();
  const machineClass = rig.classWith(spec);
  const { providerId } = await rig.create("m-1", machineClass);
  return { ...rig, machineClass, providerId, guest: rig.vm("m-1") };
}

/** m-1 has a clone whose start was refused. */
async function waiting() {
  const rig = await startRig();
  const provider = await rig.newProvider();
  rig.simulator.setCapacity("full");
  const { kept } = await provider.create("m-1", rig.sample).catch((error) => error);
  rig.clock.advance(MINUTE);
  const release = (signal?: AbortSignal) => provider.release("m-1", rig.sample, kept, signal);
  return { ...rig, provider, release, guest: rig.vm("m-1") };
}

/** Gives the requests that match to `answer`, which may pass them on. */
function on({ simulator }: Rig, pattern: RegExp, answer: (pass: () => Promise<Response>) => unknown) {
  simulator.intercept((request, pass) => (pattern.test(`${request.method} ${request.url}`) ? answer(pass) : pass()));
}

const failure = (status: number, statusText: string) => () => new Response("", { status, statusText });

describe("a VM of format version 1, whose marks do not name its disks", () => {
  async function withTwoDisks() {
    const rig = await startRig();
    const { cluster, access } = rig;
    const { volid } = cluster().addVolume("pve1", "ceph:base-9001-disk-1", GIB);
    addTemplate(cluster(), { vmid: 9001, node: "pve1", storage: "ceph" }, { name: "two", scsi1: `${volid},size=1G` });
    access.acl["/vms/9001"] = access.acl["/vms/9000"];
    const machineClass = rig.classWith({ template: { id: 9001 } });
    const { providerId } = await rig.create("m-1", machineClass);
    const guest = forgetDisks(rig.vm("m-1"));
    return { ...rig, guest, machineClass, remove: (ofClass = machineClass) => rig.remove("m-1", providerId, ofClass) };
  }

  function forgetDisks(guest) {
    guest.config.description = guest.config.description.replace(
      /"(namespace|region|disks)":("[^"]*"|\[[^\]]*\]),/g,
      "",
    );
    expect(guest.config.description).not.toContain('"disks"');
    return guest;
  }

  it("goes with its root disk, even if the template is gone", async () => {
    const { remove, guest, providerId, cluster, simulator } = await running({ providerIDFormat: "uuid" });
    forgetDisks(guest);
    cluster().guests.delete(9000);
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("goes with the template's second disk, and stays while it has a person's third", async () => {
    const { remove, guest, simulator } = await withTwoDisks();
    guest.config.scsi2 = `ceph:vm-${guest.vmid}-disk-7,size=1G`;
    await expect(remove()).rejects.toThrow(`would delete the volume ceph:vm-${guest.vmid}-disk-7`);
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
    delete guest.config.scsi2;
    await remove();
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it.each([
    ["is invalid", { cores: "many" }],
    ["names a template that is gone", { template: { id: 9002 } }],
  ])("stays with a second disk that nothing vouches for, as the class %s", async (_, spec) => {
    const { remove, classWith, machineClass, simulator } = await withTwoDisks();
    await expect(remove(classWith({ ...machineClass.providerSpec, ...spec }))).rejects.toMatchObject(REFUSED);
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });
});

describe("a delete", () => {
  it("leaves a VM that has been made a template", async () => {
    const { remove, list, guest, providerId, record } = await running();
    Object.assign(guest, { startedAt: undefined }).config.template = "1";
    const { writes } = record();
    await expect(remove("m-1", providerId)).rejects.toThrow("it has been made a template");
    expect(await list()).toEqual([]);
    expect(writes()).toEqual([]);
  });

  it("neither removes nor calls gone a VM whose UUID it has from another namespace", async () => {
    const { remove, machineClass, providerId, simulator } = await running({ providerIDFormat: "uuid" });
    await expect(remove("m-1", providerId, { ...machineClass, namespace: "other" })).rejects.toThrow("left alone");
    expect(simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it.each([
    ["leaves an ISO of format version 1, which may be that VM's", true, 1],
    ["removes an ISO whose name has the class's namespace", false, 0],
  ])("beside another namespace's VM of the same name and VMID %s", async (_, isOld, left) => {
    const { newDriver, remove, sample, guest, removeByHand, cluster, vms } = await running();
    const iso = cluster().volumes.find(({ data }) => data);
    const owner = digest(16, ...Object.keys(sample.providerSpec.tags));
    if (isOld) iso.volid = iso.volid.replace(/mcm-[0-9a-f]{16}/, `mcm-${owner}`);
    removeByHand(guest);
    await newDriver().create("m-1", { ...sample, namespace: "other" });
    await remove("m-1", LEFTOVER);
    expect(vms()).toMatchObject([{ vmid: guest.vmid }]);
    expect(cluster().volumes.filter((one) => one === iso)).toHaveLength(left);
  });

  it("foretells nothing for a leftover whose name has a VM again", async () => {
    const { driver, sample } = await running();
    const { report } = await driver.previewDeleteMachine(requestFor(sample, { name: "m-1", providerId: LEFTOVER }));
    expect(report.parts).toEqual([]);
  });

  it("does not call a VM gone that migrates just before its destruction, and follows it next time", async () => {
    const rig = await running();
    const { remove, guest, providerId, simulator } = rig;
    on(rig, /^DELETE .*\/qemu\//, (pass) => {
      guest.node = "pve3";
      return pass();
    });
    await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "Aborted" });
    expect(rig.vms()).toEqual([guest]);
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("finds a VM that one list left out", async () => {
    const rig = await running();
    on(rig, /cluster\/resources/, async (pass) => {
      rig.simulator.intercept(undefined);
      const { data } = await (await pass()).json();
      return Response.json({ data: data.filter(({ vmid }) => vmid !== rig.guest.vmid) });
    });
    await rig.remove("m-1", rig.providerId);
    expect(rig.simulator.inventory()).toEqual(NOTHING);
  });

  it("does not take an empty list of the cluster for the VM's absence", async () => {
    const rig = await running();
    on(rig, /cluster\/resources/, () => Response.json({ data: [] }));
    await expect(rig.remove("m-1")).rejects.toThrow("lists no node");
    expect(rig.simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("goes on when the answer to the VM's removal from HA is lost", async () => {
    const rig = await running();
    rig.access.acl["/"] = ["Sys.Console"];
    rig.guest.ha = true;
    on(rig, /^DELETE .*\/ha\/resources/, (pass) => pass().then(() => Promise.reject(new Error("cut"))));
    await rig.newDriver().remove("m-1", rig.providerId);
    expect(rig.simulator.requests.filter(({ path }) => path.includes("/ha/resources"))).toHaveLength(1);
    expect(rig.simulator.inventory()).toEqual(NOTHING);
  });
});

describe("a node that does not answer", () => {
  async function withStrayIso(answer: () => Response) {
    const rig = await running();
    rig.removeByHand(rig.guest);
    on(rig, new RegExp(`/nodes/${rig.guest.node}/storage/`), answer);
    return rig;
  }

  it("does not block a delete for an ISO's sake, which is a leftover once the node is back", async () => {
    const { remove, list, providerId, simulator } = await withStrayIso(failure(595, "No route to host"));
    await remove("m-1", providerId);
    simulator.intercept(undefined);
    expect(await list()).toMatchObject([{ providerId: LEFTOVER }]);
  });

  it("is not one that rejects the list of its ISOs, which fails the delete", async () => {
    const { remove, providerId, simulator } = await withStrayIso(failure(403, "Permission check failed"));
    await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "PermissionDenied" });
    expect(simulator.inventory().ISOs).toBe(1);
  });

  it.each([
    ["another name", { name: "stranger" }, "OK"],
    ["the Machine's name", { name: "m-1" }, "Unavailable"],
    ["a clone's lock", { lock: "clone" }, "Unavailable"],
  ])("and has a guest with the Machine's first VMID and %s ends a delete by name with %s", async (_, config, code) => {
    const { remove, guest, providerId, cluster, node, vms } = await running();
    await remove("m-1", providerId);
    const other = cluster().addGuest({ vmid: guest.vmid, node: "pve3", config });
    cluster().sample();
    node("pve3").online = false;
    expect(await remove("m-1").catch((error) => error)).toMatchObject(code === "OK" ? { report: {} } : { code });
    expect(vms()).toEqual([other]);
  });

  it("fails no list because of a guest there that has no name and no tag of the cluster's", async () => {
    const { list, guest, providerId, cluster, node } = await running({ nodes: ["pve1"] });
    node("pve3").online = false;
    cluster().addGuest({ vmid: guest.vmid + 1, node: "pve3", config: {} });
    expect(await list()).toMatchObject([{ providerId }]);
  });
});

it("of two VMs for one Machine, a create takes the one that runs, and the collector's delete the other", async () => {
  const { create, remove, list, guest, cluster, vms, clock, newDriver } = await running();
  // Under another name and without tags, its VMID looks like someone else's.
  const config = { ...guest.config };
  guest.config = { name: "stranger" };
  clock.advance(MINUTE);
  await newDriver().create("m-1");
  guest.config = config;
  const [lower, higher] = vms().sort((a, b) => a.vmid - b.vmid);
  lower.startedAt = undefined;
  cluster().sample();
  const { providerId } = await create("m-1");
  expect(providerId).toBe(`proxmox://r1/${higher.vmid}`);
  for (const one of await list()) if (one.providerId !== providerId) await remove(one.name, one.providerId);
  expect(vms()).toEqual([higher]);
});

describe("a release", () => {
  it("cuts no power to a clone that is started after it was judged", async () => {
    const rig = await waiting();
    on(rig, /\/tasks\?/, (pass) => pass().finally(() => Object.assign(rig.guest, { startedAt: rig.clock.now() })));
    await expect(rig.release()).rejects.toThrow("has just been started");
    expect(rig.simulator.inventory()).toEqual(ONE_MACHINE);
  });

  it("tells of the VM that went, though it is canceled while the cluster's figures catch up", async () => {
    const rig = await waiting();
    const controller = createController();
    on(rig, /qmdestroy.*\/log/, (pass) => {
      void rig.clock.sleep(SECOND).then(() => controller.abort());
      return pass();
    });
    expect(await rig.release(controller.signal)).toMatchObject([{ kind: "vm" }]);
    expect(controller.signal.aborted).toBe(true);
    expect(rig.simulator.inventory()).toEqual(NOTHING);
  });
});

describe("a create", () => {
  it("does not replace a clone whose migration fails for a passing reason", async () => {
    const rig = await waiting();
    rig.node("pve3").hostBytes = 0;
    rig.cluster().sample();
    on(rig, /\/migrate$/, failure(500, "cluster not ready - no quorum?"));
    await expect(rig.provider.create("m-1", rig.sample)).rejects.toMatchObject({ code: "Unavailable" });
    expect(rig.vms()).toEqual([rig.guest]);
  });

  it("keeps its clone when the ISO storage is full, and names that storage", async () => {
    const rig = await startRig();
    on(rig, /\/upload$/, failure(500, "No space left on device"));
    await expect((await rig.newProvider()).create("m-1", rig.sample)).rejects.toMatchObject({
      shortages: [{ resource: "storage", scope: expect.stringContaining("mcm-iso") }],
      kept: [{ kind: "vm", unused: true }],
    });
    expect(rig.simulator.inventory()).toEqual({ ...ONE_CLONE, ISOs: 0 });
  });

  it("does not offer a clone as kept that somebody has removed meanwhile", async () => {
    const rig = await startRig();
    on(rig, /\/upload$/, (pass) => pass().finally(() => rig.removeByHand(rig.vm("m-1"))));
    const error = await (await rig.newProvider()).create("m-1", rig.sample).catch((caught) => caught);
    expect([error.code, error.kept ?? []]).toEqual(["Aborted", []]);
    await rig.remove("m-1");
    expect(rig.simulator.inventory()).toEqual(NOTHING);
  });

  it("keeps a clone whose start is refused, though it cannot be read again", async () => {
    const rig = await startRig();
    rig.simulator.setCapacity("full");
    const isRefused = () => rig.simulator.tally()["starts tried"] > 0;
    on(rig, /^GET .*\/config$/, (pass) => (isRefused() ? failure(595, "No route to host")() : pass()));
    await expect(rig.create("m-1")).rejects.toMatchObject({ code: "ResourceExhausted" });
    expect(rig.simulator.inventory()).toEqual(ONE_CLONE);
  });
});

it("a delete waits for a destroy that is already running, and then removes the ISO", async () => {
  const { guest, cluster, clock, simulator, newDriver, providerId, removeByHand } = await running();
  const start = [...cluster().tasks.values()].find(({ type }) => type === "qmstart");
  const upid = start.upid.replace("qmstart", "qmdestroy");
  const task = { ...start, upid, type: "qmdestroy", exitStatus: undefined, endedAt: undefined };
  const { config } = guest;
  Object.assign(guest, { config: { lock: "destroyed" }, startedAt: undefined });
  cluster().tasks.set(upid, task);
  cluster().timeline.after(30 * SECOND, () => {
    removeByHand({ ...guest, config });
    Object.assign(task, { exitStatus: "OK", endedAt: clock.now() });
  });
  await newDriver().remove("m-1", providerId);
  expect(simulator.inventory()).toEqual(NOTHING);
});

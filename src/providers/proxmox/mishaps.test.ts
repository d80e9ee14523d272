/** The ways in which Proxmox's own tasks fail halfway, or for a moment. */
import { describe, expect, it } from "vitest";
import { type Rig, startRig } from "../../../test/proxmox/rig.js";
import { MINUTE, SECOND } from "../../support/clock.js";
import { GIB } from "../../support/units.js";

/** Somebody holds the lock on pools and ACLs, from now on. */
function lockUsers({ cluster }: Rig, ms: number) {
  cluster().locks.add("user.cfg");
  cluster().timeline.after(ms, () => cluster().locks.delete("user.cfg"));
}

describe("a clone that fails to join its pool", () => {
  const ELSEWHERE = { nodes: ["pve2"] };
  const failedIn = (rig: Rig) => rig.vms().filter(({ pool }) => !pool);

  it("is not gone on with, and does not block its Machine's delete, which tells how to remove it", async () => {
    const rig = await startRig();
    lockUsers(rig, 14 * SECOND);
    const { providerId } = await rig.create("m-1", rig.classWith(ELSEWHERE));
    const [failed] = failedIn(rig);
    expect(rig.simulator.inventory()).toEqual({ "running VMs": 1, "stopped VMs": 1, ISOs: 1 });
    expect(await rig.newDriver().status("m-1")).toMatchObject({ providerId });

    for (const id of [`proxmox://r1/${failed.vmid}`, ""]) {
      expect((await rig.remove("m-1", id)).report.parts.filter(({ stays }) => stays)).toEqual([
        {
          kind: "vm",
          id: `${failed.vmid}`,
          stays: expect.stringContaining(`run "qm destroy ${failed.vmid}" on node pve2`),
        },
      ]);
    }
    expect(rig.vms()).toEqual([failed]);
  });

  it("is listed, and destroyed by a login that may", async () => {
    const rig = await startRig();
    rig.access.acl["/vms"] = ["VM.Audit", ...rig.access.acl["/pool/k8s"]];
    lockUsers(rig, 14 * SECOND);
    const { providerId } = await rig.create("m-1", rig.classWith(ELSEWHERE));
    rig.clock.advance(MINUTE);
    const [orphan, ...others] = (await rig.list()).filter((one) => one.providerId !== providerId);
    expect(others).toEqual([]);
    await rig.remove(orphan.name, orphan.providerId);
    expect(rig.simulator.inventory()).toEqual({ "running VMs": 1, "stopped VMs": 0, ISOs: 1 });
  });

  it.each([true, false])("is not repeated without end (Pool.Audit: %s)", async (seesPool) => {
    const rig = await startRig();
    if (!seesPool) rig.access.acl["/pool/k8s"] = rig.access.acl["/pool/k8s"].filter((one) => one !== "Pool.Audit");
    lockUsers(rig, 60 * MINUTE);
    for (const driver of [rig, rig.newDriver()])
      await expect(driver.create("m-1", rig.classWith(ELSEWHERE))).rejects.toThrow("2 clones have failed to join");
    expect(failedIn(rig)).toHaveLength(2);
  });

  it("is told from one that only waits for the pool, by a restarted driver", async () => {
    const rig = await startRig();
    lockUsers(rig, 9 * SECOND);
    const cutOff = rig.create("m-1", rig.classWith(ELSEWHERE)).catch(() => undefined);
    while (rig.vms()[0]?.node !== "pve2") await rig.clock.sleep(100);
    await rig.kill();
    await cutOff;
    expect(failedIn(rig)).toHaveLength(1);
    await rig.newDriver().create("m-1", rig.classWith(ELSEWHERE));
    expect(rig.simulator.tally()["VMs cloned"]).toBe(1);
  });
});

describe("a worker that does not start", () => {
  it("fails no create and no delete, whichever its task", async () => {
    const rig = await startRig();
    const counts = new Map<string, number>();
    rig.cluster().failsToFork = (type) => (counts.set(type, (counts.get(type) ?? 0) + 1).get(type) ?? 0) <= 3;
    const machineClass = rig.classWith({ dataDisks: [{ sizeGiB: 1 }] });
    const names = Array.from({ length: 10 }, (_, index) => `m-${index}`);
    const machines = await Promise.all(names.map((name) => rig.create(name, machineClass)));
    await Promise.all(machines.map(({ nodeName, providerId }) => rig.remove(nodeName, providerId)));
    const types = ["qmclone", "resize", "qmconfig", "imgcopy", "qmstart", "qmstop", "imgdel", "qmdestroy"];
    expect(Object.fromEntries(counts)).toEqual(Object.fromEntries(types.map((type) => [type, 13])));
    expect(rig.simulator.inventory()).toEqual({ "running VMs": 0, "stopped VMs": 0, ISOs: 0 });
  });

  it("is given up on as Unavailable", async () => {
    const rig = await startRig();
    rig.cluster().failsToFork = (type) => type === "qmstart";
    await expect(rig.create("m-1")).rejects.toMatchObject({ code: "Unavailable" });
  });

  it.each([
    ["a stranger takes the VMID", () => ({ name: "stranger" })],
    ["somebody gives the VM a disk", (config, vmid) => ({ ...config, scsi1: `ceph:vm-${vmid}-disk-7,size=1G` })],
  ])("is not asked again for a destroy if %s", async (_, changed) => {
    const rig = await startRig();
    const { providerId } = await rig.create("m-1");
    const vm = rig.vm("m-1");
    rig.cluster().failsToFork = (type) => {
      if (type !== "qmdestroy") return false;
      rig.cluster().failsToFork = undefined;
      vm.config = changed(vm.config, vm.vmid);
      return true;
    };
    await rig.remove("m-1", providerId).catch(() => undefined);
    expect(vm.startedAt).toBeUndefined();
    expect(rig.vms()).toEqual([vm]);
  });
});

describe("a destroy that breaks off", () => {
  it("fails each delete until root has finished it, and check tells of it", async () => {
    const rig = await startRig();
    const { providerId } = await rig.create("m-1");
    const vm = rig.vm("m-1");
    rig.cluster().locks.add("user.cfg");
    const remedy = `run "qm unlock ${vm.vmid}" and "qm destroy ${vm.vmid}" on node ${vm.node}`;
    for (const driver of [rig, rig.newDriver()]) {
      await expect(driver.remove("m-1", providerId)).rejects.toMatchObject({
        code: "FailedPrecondition",
        message: expect.stringContaining(remedy),
      });
    }
    expect(await rig.complaints()).toEqual([expect.stringContaining(remedy)]);
    // By its name alone, nothing shows that it was this Machine's.
    expect((await rig.newDriver().remove("m-1")).report.warnings).toEqual([expect.stringContaining(remedy)]);
    rig.removeByHand(vm);
    await rig.remove("m-1", providerId);
  });

  it("fails each delete of a Machine that has no ID yet, in the process that made its VM", async () => {
    const rig = await startRig();
    rig.simulator.setCapacity("full");
    await expect(rig.create("m-1")).rejects.toMatchObject({ code: "ResourceExhausted" });
    rig.cluster().locks.add("user.cfg");
    for (const _ of [1, 2]) await expect(rig.remove("m-1")).rejects.toThrow("broke off");
  });
});

it("a template's detached disk is not copied, and neither ties clones to its node nor needs a privilege", async () => {
  const rig = await startRig();
  rig.template().unused0 = rig.cluster().addVolume("pve1", "local-lvm:base-9000-disk-1", GIB).volid;
  const machineClass = rig.classWith({ nodes: ["pve2"] });
  expect(await rig.complaints(machineClass)).toEqual([]);
  await rig.remove("m-1", (await rig.create("m-1", machineClass)).providerId);
  expect(rig.vms()).toEqual([]);
});

it("clone.storage must be on the template's node too", async () => {
  const rig = await startRig();
  rig.cluster().storages.push({ ...rig.cluster().storages[0], id: "fast", nodes: ["pve2"] });
  rig.access.acl["/storage/fast"] = rig.access.acl["/storage/ceph"];
  rig.cluster().sample();
  expect(await rig.complaints(rig.classWith({ nodes: ["pve2"], clone: { storage: "fast" } }))).toEqual([
    "fault: providerSpec.clone.storage: node pve1, where template 9000 is copied, has no storage fast",
  ]);
});

describe("on NFS, a disk that its node does not see yet", () => {
  async function start(lagMs: number) {
    const rig = await startRig();
    rig.cluster().storages[0].type = "nfs";
    rig.cluster().durations.nfs = lagMs;
    return rig;
  }

  it.each([{}, { rootDisk: undefined }])("is waited for: %j", async (spec) => {
    const rig = await start(20 * SECOND);
    await rig.create("m-1", rig.classWith({ nodes: ["pve2"], ...spec }));
    const failures = [...rig.cluster().tasks.values()].filter(({ exitStatus }) => exitStatus !== "OK");
    expect(failures[0].exitStatus).toMatch(/^volume 'ceph:vm-\d+-disk-0' does not exist$/);
    expect(rig.simulator.tally()["VMs cloned"]).toBe(1);
  });

  it("is Unavailable if that takes long, unlike a CD-ROM that the template lacks", async () => {
    const rig = await start(10 * MINUTE);
    await expect(rig.create("m-1", rig.classWith({ nodes: ["pve2"] }))).rejects.toMatchObject({ code: "Unavailable" });
    rig.template().ide0 = "mcm-iso:iso/tools.iso,media=cdrom";
    await expect(rig.newDriver().create("m-2")).rejects.toMatchObject({ code: "FailedPrecondition" });
  });
});

import { describe, expect, it } from "vitest";
import { startRig } from "../../../test/proxmox/rig.js";
import { GIB } from "../../support/units.js";

const NOTHING = { "running VMs": 0, "stopped VMs": 0, ISOs: 0 };

describe("a delete", () => {
  it("stops the VM, removes the ISO, and only then destroys the VM", async () => {
    const { create, remove, record, simulator } = await startRig();
    const { providerId } = await create("m-1");
    const { writes } = record();
    await remove("m-1", providerId);
    expect(writes()).toEqual(
      [/status\/stop$/, /^DELETE .*m-1\.iso$/, /^DELETE .*\/qemu\/\d+\?purge=1$/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    );
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it.each(["vmid", "uuid"])(
    "sends no write to a stranger that took the VMID of a VM removed by hand (%s)",
    async (providerIDFormat) => {
      const { create, remove, status, classWith, vm, removeByHand, cluster, record, simulator, clock } =
        await startRig();
      const { providerId } = await create("m-1", classWith({ providerIDFormat }));
      const { vmid, node } = vm("m-1");
      cluster().sample();
      removeByHand(vm("m-1"));
      // For some seconds the cluster's list even shows it under our VM's name.
      const stranger = cluster().addGuest({
        vmid,
        node,
        pool: "k8s",
        startedAt: clock.now(),
        config: { name: "stranger" },
      });
      const before = structuredClone(stranger);

      const { writes } = record();
      await expect(status("m-1", providerId)).rejects.toMatchObject({ code: "NotFound" });
      await remove("m-1", providerId);
      await remove("m-1");
      expect(writes()).toEqual([expect.stringMatching(/^DELETE \/nodes\/\w+\/storage\/mcm-iso\/content\//)]);
      expect(cluster().guests.get(vmid)).toEqual(before);
      expect(simulator.inventory().ISOs).toBe(0);
    },
  );

  it("does not destroy a stranger that takes the VMID in the middle of the delete", async () => {
    const { create, remove, vm, removeByHand, cluster, simulator } = await startRig();
    const { providerId } = await create("m-1");
    const { vmid, node } = vm("m-1");
    simulator.intercept((request, pass) => {
      if (request.method === "DELETE" && vm("m-1")) {
        removeByHand(vm("m-1"));
        cluster().addGuest({ vmid, node, pool: "k8s", config: { name: "stranger" } });
      }
      return pass();
    });
    await remove("m-1", providerId);
    expect(vm("stranger")).toBeDefined();
    expect(simulator.tally()["VMs destroyed"]).toBe(0);
  });

  it("leaves a copy that an operator made, with its name, tags and description", async () => {
    const { create, remove, list, vm, vms, cluster } = await startRig();
    await create("m-1");
    const copy = cluster().addGuest({ ...vm("m-1"), vmid: 300, config: { ...vm("m-1").config } });
    await remove("m-1");
    await expect(remove("m-1", "proxmox://r1/300")).rejects.toMatchObject({ code: "FailedPrecondition" });
    expect(vms()).toEqual([copy]);
    expect(await list()).toEqual([]);
  });

  it("keeps an attached CSI volume", async () => {
    const { create, remove, vm, cluster } = await startRig();
    const { providerId } = await create("m-1");
    const volume = cluster().addVolume("pve1", "ceph:vm-9999-pvc-1234", GIB);
    vm("m-1").config.scsi1 = `${volume.volid},size=1G`;
    await remove("m-1", providerId);
    expect(cluster().volumes.filter(({ volid }) => !volid.includes("-9000-"))).toEqual([volume]);
  });

  it.each([
    [
      "a CSI volume that has the VM's own VMID",
      (vmid: number) => ({ unused0: `ceph:vm-${vmid}-pvc-1` }),
      "FailedPrecondition",
      "-pvc-1",
    ],
    ["an operator's protection", () => ({ protection: "1" }), "FailedPrecondition", "is protected"],
    ["a running backup", () => ({ lock: "backup" }), "Unavailable", "locked (backup)"],
  ])("changes nothing because of %s", async (_, settings, code, message) => {
    const { create, remove, vm, record } = await startRig();
    const { providerId } = await create("m-1");
    Object.assign(vm("m-1").config, settings(vm("m-1").vmid));
    const { writes } = record();
    await expect(remove("m-1", providerId)).rejects.toMatchObject({ code, message: expect.stringContaining(message) });
    expect(writes()).toEqual([]);
  });

  it("removes a bare copy that still has its template's protection", async () => {
    const { create, remove, cluster, simulator } = await startRig();
    Object.assign(cluster().guests.get(9000)?.config ?? {}, { protection: "1" });
    simulator.intercept((request, pass) => (request.method === "PUT" ? new Response("", { status: 400 }) : pass()));
    await expect(create("m-1")).rejects.toThrow("kept for the next attempt");
    simulator.intercept(undefined);
    await remove("m-1");
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("waits for the HA manager to stop a VM that it manages", async () => {
    const { create, remove, vm, simulator } = await startRig();
    const { providerId } = await create("m-1");
    vm("m-1").ha = true;
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("follows a VM that migrates after it was listed, and removes the ISO that it left behind", async () => {
    const { create, remove, vm, simulator } = await startRig();
    const { providerId } = await create("m-1");
    simulator.intercept((request, pass) => {
      if (request.url.endsWith("/config") && vm("m-1"))
        Object.assign(vm("m-1"), { node: "pve3" }).config.scsi30 = "none,media=cdrom";
      return pass();
    });
    await remove("m-1", providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("finds the VM and its ISO after the class's vmidRange and isoStorage have changed", async () => {
    const { create, remove, classWith, simulator } = await startRig();
    await create("m-1");
    await remove("m-1", "", classWith({ vmidRange: { start: 200, end: 299 }, isoStorage: "elsewhere" }));
    expect(simulator.inventory()).toEqual(NOTHING);
  });
});

describe("the ISO of a VM that was removed by hand", () => {
  it("is a leftover, which the orphan collector's delete removes", async () => {
    const { create, remove, list, vm, removeByHand, simulator } = await startRig();
    await create("m-1");
    removeByHand(vm("m-1"));
    const listed = await list();
    expect(listed).toEqual([{ name: "m-1", providerId: "proxmox-leftover://m-1", leftover: true }]);
    await remove("m-1", listed[0].providerId);
    expect(simulator.inventory()).toEqual(NOTHING);
  });

  it("is left alone by that delete once the Machine has a VM again", async () => {
    const { create, remove, vm, removeByHand, record } = await startRig();
    await create("m-1");
    removeByHand(vm("m-1"));
    await create("m-1");
    const { writes } = record();
    await remove("m-1", "proxmox-leftover://m-1");
    expect(writes()).toEqual([]);
  });
});

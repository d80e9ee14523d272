import { describe, expect, it } from "vitest";
import { startRig } from "../../../test/proxmox/rig.js";
import { MINUTE } from "../../support/clock.js";

const uuidOf = (smbios: string) => smbios.slice("uuid=".length, smbios.indexOf(","));

describe("provider IDs", () => {
  it.each(["vmid", "uuid"])("status and delete take both forms for a VM made with %s", async (providerIDFormat) => {
    const { create, status, remove, classWith, vm, vms } = await startRig();
    for (const form of ["vmid", "uuid"] as const) {
      const { providerId } = await create("m-1", classWith({ providerIDFormat }));
      const ids = { vmid: `proxmox://r1/${vm("m-1").vmid}`, uuid: `proxmox://${uuidOf(vm("m-1").config.smbios1)}` };
      expect(providerId).toBe(ids[providerIDFormat]);
      expect(await status("m-1", ids[form])).toMatchObject({ providerId });
      await remove("m-1", ids[form]);
      expect(vms()).toEqual([]);
    }
  });

  it("stay as they were made when a class changes its format, and between classes that differ", async () => {
    const { create, list, status, classWith, sample } = await startRig();
    const capmox = { ...classWith({ providerIDFormat: "uuid" }), name: "pool-b" };
    const made = [await create("m-1", sample), await create("m-2", capmox)];
    expect(made.map(({ providerId }) => providerId)).toEqual(
      [/^proxmox:\/\/r1\/\d+$/, /^proxmox:\/\/[-\w]{36}$/].map((form) => expect.stringMatching(form)),
    );
    for (const machineClass of [sample, capmox]) {
      expect(await list(machineClass)).toEqual(
        made.map(({ providerId, nodeName }) => ({ providerId, name: nodeName, leftover: false })),
      );
      for (const { providerId, nodeName } of made) {
        expect(await status(nodeName, "", machineClass)).toMatchObject({ providerId });
        expect(await create(nodeName, machineClass)).toMatchObject({ providerId });
      }
    }
  });

  it("a UUID is listed as it will be, even before the VM is configured", async () => {
    const { create, list, classWith, simulator } = await startRig();
    const capmox = classWith({ providerIDFormat: "uuid" });
    simulator.intercept((request, pass) => (request.method === "PUT" ? new Response("", { status: 400 }) : pass()));
    await expect(create("m-1", capmox)).rejects.toThrow("kept for the next attempt");
    simulator.intercept(undefined);
    const [listed] = await list();
    expect(await create("m-1", capmox)).toMatchObject({ providerId: listed.providerId });
  });

  it("a stale UUID does not reach the Machine's next VM, which has the same VMID", async () => {
    const { create, remove, classWith, vm, removeByHand, record } = await startRig();
    const capmox = classWith({ providerIDFormat: "uuid" });
    const { providerId: stale } = await create("m-1", capmox);
    const first = vm("m-1");
    removeByHand(first);
    await create("m-1", capmox);
    expect(vm("m-1").vmid).toBe(first.vmid);
    const { writes } = record();
    await remove("m-1", stale);
    expect(writes().filter((request) => request.includes("/qemu/"))).toEqual([]);
  });

  it("another provider's ID is refused by name", async () => {
    const { remove } = await startRig();
    await expect(remove("m-1", "openstack:///r1/1")).rejects.toMatchObject({
      code: "InvalidArgument",
      message: expect.stringContaining("machine.providerID"),
    });
  });
});

describe("a list", () => {
  it("does not take a name from the cluster's stale sample of a reused VMID", async () => {
    const { create, remove, list, classWith, cluster } = await startRig();
    const single = classWith({ vmidRange: { start: 500, end: 500 } });
    await create("old", single);
    cluster().sample();
    cluster().sampleIfDue = () => {};
    await remove("old", "", single);
    await create("new", single);
    expect(cluster().sampleOf("vm/500")).toMatchObject({ name: "old" });
    expect(await list(single)).toEqual([{ name: "new", providerId: "proxmox://r1/500", leftover: false }]);
  });

  it("reads no foreign VM, and finds ours without its tags", async () => {
    const { create, list, cluster, vm, record } = await startRig();
    await create("m-1");
    delete vm("m-1").config.tags;
    for (let index = 0; index < 50; index++)
      cluster().addGuest({ vmid: 100_000 + index, node: "pve2", config: { name: `foreign-${index}` } });
    cluster().sample();
    const { all } = record();
    expect(await list()).toMatchObject([{ name: "m-1", leftover: false }]);
    expect(all().filter((request) => request.endsWith("/config"))).toHaveLength(1);
  });
});

describe("addresses", () => {
  it("are those of the VM's own NICs, once the guest agent answers", async () => {
    const { create, status, clock, vm, cluster } = await startRig();
    cluster().durations.boot = MINUTE;
    await create("m-1");
    expect(await status("m-1")).toMatchObject({ addresses: [] });
    clock.advance(MINUTE);
    expect((await status("m-1")).addresses).toEqual([{ type: "InternalIP", address: `10.0.0.${vm("m-1").serial}` }]);
  });
});

describe("with a node offline", () => {
  it.each([
    ["just now", 0],
    ["for so long that the list has forgotten its VMs' names", 6 * MINUTE],
  ])("%s, our VM there is Unavailable and work elsewhere goes on", async (_, downMs) => {
    const { create, status, remove, list, classWith, node, vm, clock, record, cluster } = await startRig();
    const capmox = classWith({ nodes: ["pve2"], providerIDFormat: "uuid" });
    const { providerId } = await create("stranded", capmox);
    const stranded = structuredClone(vm("stranded"));
    cluster().sample();
    node("pve2").online = false;
    clock.advance(downMs);

    const { writes } = record();
    const ids = ["", providerId, `proxmox://r1/${stranded.vmid}`];
    const calls = [
      create("stranded"),
      list(),
      ...ids.flatMap((id) => [status("stranded", id), remove("stranded", id)]),
    ];
    for (const end of await Promise.allSettled(calls)) {
      expect(end).toMatchObject({
        reason: { code: "Unavailable", message: expect.stringContaining("pve2, which is offline") },
      });
    }
    expect(writes()).toEqual([]);

    const others = await Promise.all(["a", "b", "c"].map((name) => create(name)));
    expect(["a", "b", "c"].map((name) => vm(name).node)).not.toContain("pve2");
    await Promise.all(others.map(({ nodeName, providerId }) => remove(nodeName, providerId)));
    await expect(status("a")).rejects.toMatchObject({ code: "NotFound" });
    expect(vm("stranded")).toEqual(stranded);
  });

  it("the same holds while the cluster still lists it as online", async () => {
    const { create, status, remove, simulator } = await startRig();
    const { providerId } = await create("m-1");
    simulator.intercept((request, pass) =>
      request.url.includes("/nodes/pve1/")
        ? new Response(null, { status: 595, statusText: "No route to host" })
        : pass(),
    );
    await expect(status("m-1")).rejects.toMatchObject({ code: "Unavailable" });
    await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "Unavailable" });
  });

  it("a sibling there does not block a Machine that would have had its VMID", async () => {
    const { create, classWith, node, clock, vm } = await startRig();
    const vmidRange = { start: 500, end: 501 };
    await create("stranded", classWith({ vmidRange, nodes: ["pve2"] }));
    node("pve2").online = false;
    clock.advance(6 * MINUTE);
    await create("m-1", classWith({ vmidRange }));
    expect(vm("m-1").vmid + vm("stranded").vmid).toBe(1001);
  });

  it("a class with no other node, or with its template there, is out of capacity", async () => {
    const { create, classWith, node } = await startRig();
    node("pve2").online = false;
    await expect(create("m-1", classWith({ nodes: ["pve2"] }))).rejects.toMatchObject({
      code: "ResourceExhausted",
      message: expect.stringContaining("node pve2 is offline"),
    });
    node("pve1").online = false;
    await expect(create("m-2")).rejects.toMatchObject({
      code: "ResourceExhausted",
      message: expect.stringContaining("template 9000 is on node pve1, which is offline"),
    });
  });
});

describe("a VM that we may no longer see", () => {
  it.each([
    ["VM.Audit on /vms", () => ({ "/vms": [] })],
    ["VM.Audit on /vms/", (vmid: number) => ({ [`/vms/${vmid}`]: [] })],
  ])("is PermissionDenied and not NotFound: %s", async (message, acl) => {
    const { create, status, remove, access, vm } = await startRig();
    const { providerId } = await create("m-1");
    Object.assign(access.acl, acl(vm("m-1").vmid));
    for (const call of [status, remove]) {
      await expect(call("m-1", providerId)).rejects.toMatchObject({
        code: "PermissionDenied",
        message: expect.stringContaining(message),
      });
    }
  });
});

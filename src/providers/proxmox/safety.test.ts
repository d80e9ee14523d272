/** What may go without a Machine's own order, and what a delete must spare. */

import { describe, expect, it } from "vitest";
import { type Rig, startRig } from "../../../test/proxmox/rig.js";
import { addTemplate } from "../../simulators/proxmox/sample.js";
import { MINUTE } from "../../support/clock.js";
import { GIB } from "../../support/units.js";

async function byHand({ simulator, access, clock, vm }: Rig, action: "start" | "stop") {
  const { node, vmid } = vm("m-1");
  const url = `${simulator.url}/api2/json/nodes/${node}/qemu/${vmid}/status/${action}`;
  const headers = { authorization: `PVEAPIToken=${access.tokenID}=${access.tokenSecret}` };
  expect((await simulator.fetch(new Request(url, { method: "POST", headers }))).status).toBe(200);
  clock.advance(MINUTE);
}

describe("a release", () => {
  /** m-1 is refused, `event` follows, and another class finds the storage full. Tells whether m-1's VM is left. */
  async function survives(event: (rig: Rig) => Promise<unknown>) {
    const rig = await startRig();
    rig.simulator.setCapacity("full");
    await expect(rig.create("m-1")).rejects.toThrow("kept for the next attempt");
    rig.simulator.setCapacity("free");
    rig.clock.advance(10 * MINUTE);
    await event(rig);
    rig.cluster().storages[0].totalBytes = 30 * GIB;
    rig.clock.advance(MINUTE);
    await rig.create("hungry", { ...rig.sample, name: "other" }).catch(() => {});
    expect(rig.vms()).toHaveLength(1);
    return rig.vm("m-1") !== undefined;
  }

  it("takes a clone whose every start was refused", async () => {
    expect(await survives(async () => {})).toBe(false);
  });

  it("leaves a VM whose start was taken for lost, and that ran and was stopped", async () => {
    const event = async (rig: Rig) => {
      let cut = false;
      rig.simulator.intercept(async (request, pass) => {
        const answer = cut ? undefined : await pass();
        cut ||= request.url.endsWith("/start");
        if (cut) throw new Error("cut");
        return answer;
      });
      await expect(rig.create("m-1")).rejects.toMatchObject({ code: "Unavailable" });
      rig.simulator.intercept(undefined);
      rig.clock.advance(MINUTE);
      await rig.status("m-1");
      await byHand(rig, "stop");
    };
    expect(await survives(event)).toBe(true);
  });

  it("leaves a clone that a person has started and stopped", async () => {
    expect(await survives((rig) => byHand(rig, "start").then(() => byHand(rig, "stop")))).toBe(true);
  });

  it("leaves a clone that an earlier process made", async () => {
    const event = async (rig: Rig) => {
      Object.assign(rig, rig.newDriver());
      rig.simulator.setCapacity("full");
      await expect(rig.create("m-1")).rejects.toThrow("kept for the next attempt");
      rig.simulator.setCapacity("free");
    };
    expect(await survives(event)).toBe(true);
  });
});

it("does not destroy a VM that has run in order to clone it on a node with room", async () => {
  const rig = await startRig();
  rig.forbidMigration();
  await rig.create("m-1");
  const { serial, node } = rig.vm("m-1");
  await byHand(rig, "stop");
  rig.node(node).memoryBytes = 3 * GIB;
  rig.clock.advance(MINUTE);
  await expect(rig.create("m-1")).rejects.toMatchObject({ code: "ResourceExhausted" });
  expect(rig.vms()).toMatchObject([{ serial }]);
});

describe("a delete", () => {
  it("refuses another region's ID, whose VMID is free here", async () => {
    const { remove, status } = await startRig();
    for (const call of [remove, status]) {
      await expect(call("m-1", "proxmox://r2/123456")).rejects.toThrow("outside the class's region");
    }
  });

  it("takes neither VM nor ISO from a running VM whose description was edited", async () => {
    const { create, remove, list, vm, record } = await startRig();
    const { providerId } = await create("m-1");
    vm("m-1").config.description = "ask Operations";
    const { writes } = record();
    await expect(remove("m-1", providerId)).rejects.toMatchObject({ code: "FailedPrecondition" });
    expect(await remove("m-1")).toEqual({ report: { parts: [], warnings: [expect.stringContaining("left alone")] } });
    expect(await list()).toEqual([]);
    expect(writes()).toEqual([]);
  });

  it("takes every disk of the template along, and refuses while a person's is there, even unused", async () => {
    const { create, remove, classWith, cluster, access, vm, vms } = await startRig();
    const { volid } = cluster().addVolume("pve1", "ceph:base-9001-disk-1", GIB);
    addTemplate(cluster(), { vmid: 9001, node: "pve1", storage: "ceph" }, { name: "two", scsi1: `${volid},size=1G` });
    access.acl["/vms/9001"] = access.acl["/vms/9000"];
    const { providerId } = await create("m-1", classWith({ template: { id: 9001 } }));
    const { config, vmid } = vm("m-1");
    config.unused0 = `ceph:vm-${vmid}-disk-2`;
    await expect(remove("m-1", providerId)).rejects.toThrow(`qm disk move ${vmid} unused0`);
    delete config.unused0;
    const { report } = await remove("m-1", providerId);
    expect(report.parts.map(({ kind }) => kind)).toEqual(["vm", "disk", "disk", "iso"]);
    expect(vms()).toEqual([]);
  });

  it("reports a disk that the storage would not free", async () => {
    const { create, remove, cluster, vm } = await startRig();
    const { providerId } = await create("m-1");
    const disk = cluster().volumes.find(({ volid }) => volid === `ceph:vm-${vm("m-1").vmid}-disk-0`);
    disk.busy = true;
    const { report } = await remove("m-1", providerId);
    expect(report.parts.filter(({ stays }) => stays)).toMatchObject([{ kind: "disk", id: disk.volid }]);
  });
});

it.each([
  [
    { URL: "https://pve.example.com:8006", token_id: "a@pve!b" },
    'secret.URL: is not a known key (did you mean "url"?)',
  ],
  [{ url: "", tokenID: "", tokenSecret: "" }, "secret.url: is blank"],
])("sends nothing to PVE_API for the Secret %j", async (secret, message) => {
  const { newDriver, simulator, access, sample } = await startRig();
  const { list, remove } = newDriver({
    PVE_API: simulator.url,
    PVE_USER: access.username,
    PVE_PASSWORD: access.password,
  });
  await expect(list({ ...sample, secret })).rejects.toThrow(message);
  await expect(remove("m-1", "", { ...sample, secret })).rejects.toThrow(message);
  expect(simulator.requests).toEqual([]);
});

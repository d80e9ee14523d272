import { expect, it, vi } from "vitest";
import { multiply } from "../../../test/proxmox/fleet.js";
import { type Rig, startRig } from "../../../test/proxmox/rig.js";
import { requestFor } from "../../conformance/requests.js";
import { addTemplate } from "../../simulators/proxmox/sample.js";
import { MINUTE } from "../../support/clock.js";

const FLEET = 90;

async function startFleet() {
  const rig = await startRig();
  const { providerId } = await rig.create("worker");
  multiply(rig.cluster(), rig.vm("worker"), FLEET - 1);
  const { node } = rig.vm("worker");
  return { ...rig, providerId, otherNode: node === "pve1" ? "pve2" : "pve1" };
}

/** The result holds the requests that have got no answer. */
function hang({ simulator }: Pick<Rig, "simulator">, pattern: RegExp) {
  const hanging: string[] = [];
  simulator.intercept((request, pass) =>
    pattern.test(request.url) ? new Promise(() => hanging.push(request.url)) : pass(),
  );
  return hanging;
}

const configReads = (requests: string[]) => requests.filter((request) => request.endsWith("/config"));

it("reads each VM once for ten classes, whatever their VMID ranges and ISO storages", async () => {
  const { list, classWith, record } = await startFleet();
  const { all } = record();
  for (let index = 0; index < 10; index++) {
    const changes = { vmidRange: { start: 100_000 + index, end: 999_999 }, ...(index > 7 && { isoStorage: "other" }) };
    const machines = await list({ ...classWith(changes), name: `pool-${index}` });
    expect(machines.filter(({ leftover }) => !leftover)).toHaveLength(FLEET);
    expect(machines).toHaveLength(FLEET);
  }
  expect(configReads(all())).toHaveLength(FLEET);
});

it("lists nothing of a reading that another cluster's class has caused", async () => {
  const { list, sample } = await startFleet();
  await list();
  expect(await list({ ...sample, name: "pool-b", namespace: "other" })).toEqual([]);
});

it("answers for a healthy node while another hangs, in a list and in many calls of its own", async () => {
  const rig = await startFleet();
  const hanging = hang(rig, new RegExp(`/nodes/${rig.otherNode}/qemu/`));
  const stuck = rig.vms().filter(({ node }) => node === rig.otherNode);
  void Promise.allSettled([
    rig.list(),
    ...stuck.map(({ config, vmid }) => rig.status(config.name, `proxmox://r1/${vmid}`)),
  ]);
  await vi.waitFor(() => expect(hanging).toHaveLength(16), MINUTE);
  expect(await rig.status("worker", rig.providerId)).toMatchObject({ providerId: rig.providerId });
});

it("creates on the other nodes while one with a template of its own hangs", async () => {
  const rig = await startRig();
  rig.access.acl["/vms"].push("VM.Clone");
  rig.access.acl["/storage/local-lvm"] = rig.access.acl["/storage/ceph"];
  for (const index of [2, 3])
    addTemplate(rig.cluster(), { vmid: 8000 + index, node: `pve${index}`, storage: "local-lvm" }, { name: "local" });
  rig.cluster().sample();
  hang(rig, /\/nodes\/pve2\//);
  await rig.create("worker", rig.classWith({ template: { name: "local" } }));
  expect(rig.vm("worker").node).toBe("pve3");
});

it.each(["fails", "is cancelled"])("reads no further once a list %s", async (end) => {
  const { simulator, driver, sample, clock } = await startFleet();
  const caller = new AbortController();
  let reads = 0;
  simulator.intercept(async (request, pass) => {
    if (!request.url.endsWith("/config")) return pass();
    if (++reads === 10 && end === "fails") return new Response(null, { status: 403 });
    if (reads === 10) caller.abort();
    await clock.sleep(20);
    return pass();
  });
  await expect(driver.listMachines(requestFor(sample), caller.signal)).rejects.toBeDefined();
  await clock.sleep(MINUTE);
  expect(reads).toBeLessThan(20);
});

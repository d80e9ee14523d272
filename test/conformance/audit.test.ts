/** What only one provider's audit finds. OpenStack's is beside its source, and vSphere's in test/vsphere. */
import { describe, expect, it } from "vitest";
import { formatCommand } from "../../src/cli/output/shell.js";
import { auditOn } from "../../src/conformance/audit.js";
import { withRig } from "../../src/conformance/rig.js";
import { NETWORK, PROJECT_ID } from "../../src/simulators/stackit/catalog.js";
import { addNic, addVolume } from "../../src/simulators/stackit/servers.js";
import { proxmoxBackend } from "./proxmox-harness.js";
import { stackitBackend } from "./stackit-harness.js";

describe("on STACKIT", () => {
  it("finds a volume and a NIC that are named like a Machine, and nobody else's", () =>
    withRig(stackitBackend, async (rig) => {
      const cloud = rig.harness.simulator.cloud();
      const name = "pool-a-5d4f8-x7k2p";
      const volume = addVolume(cloud, name);
      const nic = Object.assign(addNic(cloud), { name });
      const named = addVolume(cloud, name);
      addVolume(cloud, "pv-pool-a-data");
      addVolume(cloud, "default-2-pool-5d4f8-x7k2p");
      addVolume(cloud, name).labels = { "kubernetes.io/machine-namespace": "other" };
      addVolume(cloud, name).serverId = "somebody's";
      Object.assign(addNic(cloud), { name: "vip" });
      Object.assign(addNic(cloud), { name, device: "somebody's" });
      rig.spare(await rig.resources());

      const { machineClass } = rig.harness;
      const classes = [{ ...machineClass, providerSpec: { ...machineClass.providerSpec, volumes: [named.id] } }];
      const { parts } = await auditOn(rig, { classes, machines: [] });
      const place = `--project-id=${PROJECT_ID} --region=eu01`;
      expect(parts.map(({ verdict, remove }) => [verdict, formatCommand(remove)])).toEqual([
        ["stays", `stackit volume delete ${volume.id} ${place}`],
        ["stays", `stackit network-interface delete ${nic.id} --network-id=${NETWORK.id} ${place}`],
      ]);
    }));

  it("tells the marked boot volumes that the sweep takes from those that it cannot or may not", () =>
    withRig(stackitBackend, async (rig) => {
      const cloud = rig.harness.simulator.cloud();
      for (const [machine, change] of Object.entries({ a: {}, b: { status: "ERROR_DELETING" }, c: { name: "mine" } })) {
        const volume = addVolume(cloud, machine);
        const labels = { "kubernetes.io/machine": machine, "kubernetes.io/machine-namespace": "default" };
        Object.assign(volume, { labels: { ...labels, "mcm-driver.doomed": volume.id }, ...change });
      }
      const { verdicts } = await auditOn(rig, { machines: [] });
      expect(verdicts).toEqual(["a volume: swept", "b volume: stays", "mine volume: stays"]);
      await rig.calls.sweep();
      const left = await rig.resources();
      expect(left.map(({ machine }) => machine).sort()).toEqual(["b", "mine"]);
      rig.spare(left);
    }));

  it("gives a boot volume's size and age, and says so when the key may not list volumes", () =>
    withRig(stackitBackend, async (rig) => {
      await rig.machine();
      expect((await auditOn(rig)).parts[1]).toMatchObject({
        createdAt: expect.any(Number),
        uses: [{ resource: "volumes" }, { resource: "storage", amount: 50 }],
      });
      const body = JSON.stringify({ code: 403, msg: "Forbidden" });
      rig.proxy.intercept(({ url }, pass) => (url.pathname.endsWith("/volumes") ? { status: 403, body } : pass()));
      expect(await auditOn(rig, { machines: [] })).toMatchObject({
        failures: [],
        warnings: [expect.stringContaining("may not list volumes")],
      });
    }));
});

it("on Proxmox, a protected orphan stays, and gets no command that destroys it", () =>
  withRig(proxmoxBackend, async (rig) => {
    const { name } = await rig.machine();
    const guest = [...rig.harness.simulator.cluster().guests.values()].find(({ config }) => config.name === name);
    const iso = (await auditOn(rig)).parts.find(({ kind }) => kind === "iso");
    expect(rig.clock.now() - iso.createdAt).toBeLessThan(600_000);

    guest.config.protection = 1;
    expect((await auditOn(rig, { machines: [] })).parts).toMatchObject([
      {
        verdict: "stays",
        reason: expect.stringContaining("is protected"),
        inspect: [["pvesh", "get", `/nodes/${guest.node}/qemu/${guest.vmid}/config`]],
      },
    ]);
    await expect(rig.calls.sweep()).rejects.toThrow("is protected");
    delete guest.config.protection;
  }));

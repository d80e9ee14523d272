/** `external` needs an API server, so test/e2e has its share. */
import { expect, it } from "vitest";
import { addVolume } from "../../src/simulators/stackit/servers.js";
import type { StackitSimulator } from "../../src/simulators/stackit/simulator.js";
import { openstackBackend } from "../conformance/openstack-harness.js";
import { proxmoxBackend } from "../conformance/proxmox-harness.js";
import { stackitBackend } from "../conformance/stackit-harness.js";
import { checkOutReleased, loadReleasedDriver } from "../support/released.js";
import { vsphereBackend } from "../vsphere/harness.js";
import { describeReleasedState, refuse, upgradesOf } from "./state.js";

const released = loadReleasedDriver(checkOutReleased());
for (const backend of [openstackBackend, proxmoxBackend, stackitBackend, vsphereBackend]) {
  describeReleasedState(backend, released);
}

it(
  "OpenStack: a volume that a shortage kept has no proof, so no sweep takes it, and a delete by name does",
  upgradesOf(openstackBackend, released)(refuse, async (rig, { name, kept }) => {
    await rig.calls.sweep();
    expect(await rig.resources()).toEqual(expect.arrayContaining(kept.filter(({ kind }) => kind === "volume")));
    await rig.calls.delete(name, { orphan: true });
    expect(await rig.resources()).toEqual([]);
  }),
);

it(
  "STACKIT: the existing volume that a server boots from survives, although it was attached to go with the server",
  upgradesOf(stackitBackend, released)(
    async ({ calls, harness }) => {
      const cloud = (harness.simulator as StackitSimulator).cloud();
      const { id } = addVolume(cloud, "golden");
      const providerSpec = { ...harness.machineClass.providerSpec, bootVolume: { source: { type: "volume", id } } };
      const machineClass = { ...harness.machineClass, providerSpec };
      const { providerId: providerID } = await calls.create("m-1", { machineClass });
      expect([...cloud.servers.values()]).toMatchObject([{ bootVolume: { id, deleteOnTermination: true } }]);
      return { id, machineClass, providerID };
    },
    async (rig, { id, ...options }) => {
      await rig.calls.delete("m-1", options);
      await rig.letCloudFinish();
      expect(await rig.resources()).toMatchObject([{ id, state: { status: "AVAILABLE" } }]);
      rig.spare([{ id }]);
    },
  ),
);

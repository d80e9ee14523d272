import { expect, inject, it, onTestFinished } from "vitest";
import { classFor, startServer } from "../vsphere/server.js";
import { openSite } from "./support/site.js";

it("takes a MachineDeployment up and down on govmomi's vCenter simulator", async () => {
  const server = await startServer();
  onTestFinished(server.close);
  const site = await openSite({ name: "vsphere", command: inject("command") });
  onTestFinished(() => site.close());
  await Promise.all([site.startManager(), site.startSidecar()]);

  const { provider, providerSpec, secret } = classFor(server.url);
  const { userData: _, ...login } = secret;
  await site.applyClass({ name: "small", provider, providerSpec, secret: login });
  await site.applyDeployment({ name: "pool", className: "small", replicas: 2 });
  const machines = await site.waitForMachines(2);
  const { vms } = await server.control("state", {});
  expect(vms.map(({ name, uuid, powerState }) => `${name} vsphere://lab/${uuid} ${powerState}`).sort()).toEqual(
    machines.map(({ metadata, spec }) => `${metadata.name} ${spec.providerID} poweredOn`).sort(),
  );

  await site.scale("pool", 0);
  await site.waitForMachines(0);
  expect(await server.control("state", {})).toMatchObject({ vms: [], calls: { Login: 1, CloneVM_Task: 2 } });
  expect(site.refusals()).toEqual([]);
});

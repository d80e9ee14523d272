import { expect, inject, it, onTestFinished } from "vitest";
import { startProxmoxSimulator } from "../../src/simulators/proxmox/simulator.js";
import { systemClock } from "../../src/support/clock.js";
import { openSite } from "./support/site.js";

it("takes a MachineDeployment up and down on the Proxmox simulator", async () => {
  const simulator = await startProxmoxSimulator({ clock: systemClock });
  onTestFinished(simulator.close);
  const site = await openSite({ name: "proxmox", command: inject("command") });
  onTestFinished(() => site.close());
  await Promise.all([site.startManager(), site.startSidecar()]);

  const { provider, providerSpec, secret } = simulator.sampleClass();
  const { userData: _, ...login } = secret;
  await site.applyClass({ name: "small", provider, providerSpec, secret: login });
  await site.applyDeployment({ name: "pool", className: "small", replicas: 2 });
  const machines = await site.waitForMachines(2);
  const { guests, volumes } = simulator.cluster();
  const running = [...guests.values()].filter(({ startedAt }) => startedAt !== undefined);
  expect(running.map(({ config, vmid }) => `${config.name} proxmox://r1/${vmid}`).sort()).toEqual(
    machines.map(({ metadata, spec }) => `${metadata.name} ${spec.providerID}`).sort(),
  );
  for (const { config } of running) {
    const iso = volumes.find(({ volid }) => config.scsi30.startsWith(`${volid},`));
    expect(iso?.data?.toString()).toMatch(new RegExp(`join --name=${config.name} --token=\\w{6}\\.\\w{16}`));
  }

  await site.scale("pool", 0);
  await site.waitForMachines(0);
  expect(simulator.inventory()).toEqual({ "running VMs": 0, "stopped VMs": 0, ISOs: 0 });
  expect(simulator.tally()).toMatchObject({ "VMs cloned": 2, "VMs destroyed": 2 });
  // The controller has written the class for its finalizer, and the bridge's stand-in must not have gone with it.
  expect(await site.kube.get("MachineClass", "small")).not.toHaveProperty("nodeTemplate");
  expect(site.refusals()).toEqual([]);
});

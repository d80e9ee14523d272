import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, inject, it, onTestFinished } from "vitest";
import { formatManifests } from "../../src/cli/manifests/write.js";
import { memoryOf } from "../../src/simulators/proxmox/model.js";
import { startProxmoxSimulator } from "../../src/simulators/proxmox/simulator.js";
import { systemClock } from "../../src/support/clock.js";
import { GIB } from "../../src/support/units.js";

it("50 creates at once from two processes give 50 VMs, and neither process overfills a node", async () => {
  const simulator = await startProxmoxSimulator({ clock: systemClock });
  onTestFinished(simulator.close);
  const cluster = simulator.cluster();
  cluster.durations.allocate = 10;
  // An even spread would put 8 VMs of 4 GiB from each process on each node. No start fails, so only placement limits.
  for (const [index, gib] of [12, 24, 512].entries()) {
    Object.assign(cluster.nodes[index], { memoryBytes: gib * GIB, hostBytes: 0, overcommitBytes: 512 * GIB });
  }
  cluster.sample();
  const sample = simulator.sampleClass();
  // So few VMIDs that the two processes want the same ones.
  sample.providerSpec.vmidRange = { start: 1000, end: 1099 };

  const prefixes = ["left", "right"];
  const outputs = prefixes.map(async (prefix) => {
    const names = Array.from({ length: 25 }, (_, index) => `${prefix}-${index}`);
    const command = [inject("command"), "create", ...names, "-f", "-", "-o", "json"];
    const running = promisify(execFile)(process.execPath, command, { env: {} });
    running.child.stdin?.end(formatManifests(sample));
    return (await running).stdout.trim().split("\n");
  });
  const created = (await Promise.all(outputs)).flat().map((line) => JSON.parse(line));

  const vms = [...simulator.cluster().guests.values()].filter(({ config }) => !config.template);
  expect(simulator.inventory()).toEqual({ "running VMs": 50, "stopped VMs": 0, ISOs: 50 });
  expect(created.map(({ name, providerID }) => `${name} ${providerID}`).sort()).toEqual(
    vms.map(({ config, vmid }) => `${config.name} proxmox://r1/${vmid}`).sort(),
  );
  for (const { name, memoryBytes } of cluster.nodes) {
    for (const prefix of prefixes) {
      const own = vms.filter(({ node, config }) => node === name && config.name.startsWith(prefix));
      expect(
        own.reduce((sum, vm) => sum + memoryOf(vm), 0),
        `${prefix} on ${name}`,
      ).toBeLessThanOrEqual(memoryBytes);
    }
  }
});

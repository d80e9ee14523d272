/** One pass of the orphan collector: ListMachines for each class in turn. */

import { requestFor } from "../src/conformance/requests.js";
import { type OpenStackSimulator, startOpenStackSimulator } from "../src/simulators/openstack/simulator.js";
import { type ProxmoxSimulator, startProxmoxSimulator } from "../src/simulators/proxmox/simulator.js";
import type { Simulator } from "../src/simulators/shared/simulator.js";
import { multiply } from "../test/proxmox/fleet.js";
import { bytesRead, inRig, type Rig } from "./driver-process.js";
import type { ListCost, Results } from "./results.js";
import { cpuMs, residentMiB } from "./usage.js";

const CLASSES = 10;
const OWN_SERVERS = 20;
const FOREIGN_SERVERS = [2000, 20_000];
const OWN_VMS = 1000;

export async function measureLists(): Promise<Omit<NonNullable<Results["lists"]>, "conditions">> {
  const beside: Record<number, ListCost> = {};
  for (const count of FOREIGN_SERVERS)
    beside[count] = await inRig(startOpenStackSimulator, (rig) => costBeside(rig, count));
  return { beside, proxmoxConfigReads: await inRig(startProxmoxSimulator, configReads) };
}

async function costBeside(rig: Rig<OpenStackSimulator>, foreign: number): Promise<ListCost> {
  const { cloud, driver, pid } = rig;
  const names = Array.from({ length: OWN_SERVERS }, (_, index) => `worker-${index}`);
  await Promise.all(names.map((name) => driver.createMachine(requestFor(cloud.sampleClass(), name))));
  cloud.addForeign(foreign);
  await pass(rig, 1, OWN_SERVERS);
  const bytesOfOne = bytesRead(cloud);
  const cpuBefore = await cpuMs(pid);
  await pass(rig, CLASSES, OWN_SERVERS);
  const cpuUsed = (await cpuMs(pid)) - cpuBefore;
  return { bytesOfOne, bytesOfAll: bytesRead(cloud), cpuMs: cpuUsed, peakMiB: await residentMiB(pid, "VmHWM") };
}

async function configReads(rig: Rig<ProxmoxSimulator>): Promise<number> {
  const { cloud, driver } = rig;
  await driver.createMachine(requestFor(cloud.sampleClass(), "worker"));
  const original = [...cloud.cluster().guests.values()].find(({ config }) => config.name === "worker");
  if (original) multiply(cloud.cluster(), original, OWN_VMS - 1);
  await pass(rig, CLASSES, OWN_VMS);
  return cloud.requests.filter(({ path }) => path.endsWith("/config")).length;
}

/** Afterwards the cloud's log holds its requests alone. */
async function pass({ cloud, driver }: Rig<Simulator>, classes: number, expected: number): Promise<void> {
  cloud.requests.length = 0;
  for (let index = 0; index < classes; index++) {
    const { machines } = await driver.listMachines(requestFor({ ...cloud.sampleClass(), name: `pool-${index}` }));
    if (machines.length !== expected) throw new Error(`${machines.length} machines are listed, not ${expected}`);
  }
}

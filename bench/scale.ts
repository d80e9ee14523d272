/** What a machine costs the driver as their number grows, and over time. */
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { requestFor } from "../src/conformance/requests.js";
import { type OpenStackSimulator, startOpenStackSimulator } from "../src/simulators/openstack/simulator.js";
import { bytesRead, inRig, type Rig as RigOn } from "./driver-process.js";
import type { Cost, Results } from "./results.js";
import { cpuMs, residentMiB, tenths } from "./usage.js";

const CALLS_AT_A_TIME = 50;
const POLL_GRID_MS = 8000;
const FOREIGN = 10_000;
const CYCLES = 10_000;
const CYCLES_A_SAMPLE = 1000;
/** A cycle spends most of its time waiting for the simulated hypervisor, so more of them run side by side. */
const CYCLES_AT_A_TIME = 250;

type Rig = RigOn<OpenStackSimulator>;

let serial = 0;

export async function measureScale(): Promise<Omit<NonNullable<Results["scale"]>, "conditions">> {
  const bytesReadWithForeign = await inRig(startOpenStackSimulator, async (rig) => {
    await bytesOfCreates(rig);
    const alone = await bytesOfCreates(rig);
    rig.cloud.addForeign(FOREIGN);
    return { 0: alone, [FOREIGN]: await bytesOfCreates(rig) };
  });
  return { costAt: await inRig(startOpenStackSimulator, costsBySize), bytesReadWithForeign };
}

export async function measureCycles(): Promise<Omit<NonNullable<Results["cycles"]>, "conditions">> {
  return { residentAfter: await inRig(startOpenStackSimulator, residentOverCycles) };
}

async function costsBySize(rig: Rig): Promise<Record<number, Cost>> {
  // Compiling the hot code would count against the smaller run alone.
  await costOf(rig, 100);
  return { 100: await costOf(rig, 100), 1000: await costOf(rig, 1000) };
}

async function costOf(rig: Rig, count: number): Promise<Cost> {
  const { cloud, driver, pid } = rig;
  cloud.requests.length = 0;
  const cpuBefore = await cpuMs(pid);
  await pLimit(CALLS_AT_A_TIME).map(Array(count), () => create(rig));
  const { machines } = await driver.listMachines(requestFor(cloud.sampleClass()));
  if (machines.length !== count) throw new Error(`${machines.length} machines are listed, not ${count}`);
  await pLimit(CALLS_AT_A_TIME).map(machines, (machine) => remove(rig, machine));
  return {
    requests: tenths(cloud.requests.length / count),
    cpuMs: tenths(((await cpuMs(pid)) - cpuBefore) / count),
    bytesRead: Math.round(bytesRead(cloud) / count),
  };
}

async function bytesOfCreates(rig: Rig): Promise<number> {
  // Polls fall on a grid of the clock, so a wave that began elsewhere on it could need one more or less.
  await sleep(POLL_GRID_MS - (Date.now() % POLL_GRID_MS));
  rig.cloud.requests.length = 0;
  const machines = await Promise.all(Array.from({ length: CALLS_AT_A_TIME }, () => create(rig)));
  const bytes = bytesRead(rig.cloud);
  await Promise.all(machines.map((machine) => remove(rig, machine)));
  return Math.round(bytes / CALLS_AT_A_TIME);
}

async function residentOverCycles(rig: Rig): Promise<Record<number, number>> {
  const resident: Record<number, number> = {};
  for (let done = CYCLES_A_SAMPLE; done <= CYCLES; done += CYCLES_A_SAMPLE) {
    await pLimit(CYCLES_AT_A_TIME).map(Array(CYCLES_A_SAMPLE), async () => remove(rig, await create(rig)));
    rig.cloud.requests.length = 0;
    resident[done] = await residentMiB(rig.pid, "VmRSS");
    console.error(`cycles: ${resident[done]} MiB after ${done} cycles`);
  }
  return resident;
}

async function create({ cloud, driver }: Rig): Promise<{ name: string; providerId: string }> {
  const name = `shoot--garden--demo-worker-z1-5d8f7-${String(serial++).padStart(5, "0")}`;
  const { providerId } = await driver.createMachine(requestFor(cloud.sampleClass(), name));
  return { name, providerId };
}

async function remove(
  { cloud, driver }: Rig,
  { name, providerId }: { name: string; providerId: string },
): Promise<void> {
  await driver.deleteMachine(requestFor(cloud.sampleClass(), { name, providerId, uid: `uid-of-${name}` }));
}

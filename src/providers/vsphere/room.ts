/** How many more machines of a class fit. An estimate: it counts no overcommitment, thin disks or failover reserve. */
import type { Findings } from "../../kit/index.js";
import { sum } from "../../support/sum.js";
import { timesIn } from "../../support/times-in.js";
import { canRun, readCapacity } from "./capacity.js";
import type { ClassContext } from "./context.js";
import type { Plan } from "./plan.js";
import { sizeOf } from "./size.js";
import type { Spec } from "./spec.js";
import { bytesOf, bytesToGrow, disksOf } from "./template.js";

export async function checkRoom(
  context: ClassContext,
  spec: Spec,
  plan: Pick<Plan, "template" | "compute" | "storage">,
  findings: Findings,
): Promise<void> {
  const { devices } = plan.template;
  const { cpus, memoryBytes, swapBytes } = sizeOf(spec, plan.template);
  const space = sum(disksOf(devices).map(bytesOf)) + bytesToGrow(devices, spec) + swapBytes;

  const { hosts, datastores, pools } = await readCapacity(context, plan);
  const freeMemory = hosts.map((host) => (canRun(host, cpus) ? host.freeBytes : 0));
  const freeSpace = datastores.map(({ isUp, freeBytes }) => (isUp ? freeBytes : 0));
  const unreserved = spec.memoryReservationLockedToMax ? pools.map(({ unreservedBytes }) => unreservedBytes) : [];
  const limits = Object.entries({
    "the hosts' free memory": fitting(freeMemory, memoryBytes),
    "the free space": fitting(freeSpace, space),
    "the pool's unreserved memory": fitting(unreserved, memoryBytes),
  }).flatMap(([by, count]) => (count === undefined ? [] : [{ by, count }]));
  const details = limits.map(({ by, count }) => `${count} by ${by}`).join(", ");
  if (limits.length > 0) findings.room(Math.min(...limits.map(({ count }) => count)), details);
  else findings.add("warning", [], "vCenter does not tell how much room is left");
}

/** Undefined where the user can read no such figure. */
function fitting(free: number[], each: number): number | undefined {
  const counts = free.map((bytes) => timesIn(bytes, each));
  return counts.length > 0 && !counts.some(Number.isNaN) ? sum(counts) : undefined;
}

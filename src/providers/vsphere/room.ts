/** How many more machines of a class fit. An estimate: it counts no overcommitment, thin disks or failover reserve. */
import { type Findings, timesIn } from "../../kit/index.js";
import { sum } from "../../support/sum.js";
import { GIB, MIB } from "../../support/units.js";
import type { Entity } from "./api/inventory.js";
import { type ManagedObject, retrieve } from "./api/properties.js";
import type { ClassContext } from "./context.js";
import type { Plan } from "./plan.js";
import type { Spec } from "./spec.js";
import { bytesOf, disksOf } from "./template.js";

const PATHS = {
  HostSystem: ["runtime.connectionState", "runtime.inMaintenanceMode", "summary.hardware", "summary.quickStats"],
  Datastore: ["summary"],
  ResourcePool: ["runtime.memory"],
};

export async function checkRoom(
  { connection, signal }: ClassContext,
  spec: Spec,
  { template, compute, storage }: Pick<Plan, "template" | "compute" | "storage">,
  findings: Findings,
): Promise<void> {
  const cpus = spec.numCpus || template.numCpus;
  const memory = (spec.memory || template.memoryMiB) * MIB;
  const [first = 0, ...others] = disksOf(template.devices).map(bytesOf);
  const reserved = spec.memoryReservationLockedToMax === true;
  // Memory that is not reserved has a swap file beside the VM.
  const space = Math.max(first, (spec.systemDisk?.size ?? 0) * GIB) + sum(others) + (reserved ? 0 : memory);

  const from = [compute.pool, ...compute.hosts, ...storage.datastores].map(({ ref }: Entity) => ref);
  const query = { action: "read the free room", from, paths: PATHS, skipForbidden: true };
  const objects = await retrieve(connection.session, query, signal);
  /** Undefined where the user can read no such object. */
  function fitting(type: string, each: number, free: (object: ManagedObject) => number): number | undefined {
    const counts = objects.filter(({ ref }) => ref.type === type).map((one) => timesIn(free(one), each));
    return counts.length > 0 && !counts.some(Number.isNaN) ? sum(counts) : undefined;
  }

  const limits = Object.entries({
    "the hosts' free memory": fitting("HostSystem", memory, (host) => freeMemory(host, cpus)),
    "the free space": fitting("Datastore", space, freeSpace),
    "the pool's unreserved memory": reserved ? fitting("ResourcePool", memory, unreservedMemory) : undefined,
  }).flatMap(([by, count]) => (count === undefined ? [] : [{ by, count }]));
  const details = limits.map(({ by, count }) => `${count} by ${by}`).join(", ");
  if (limits.length > 0) findings.room(Math.min(...limits.map(({ count }) => count)), details);
  else findings.add("warning", [], "vCenter does not tell how much room is left");
}

function freeMemory(host: ManagedObject, cpus: number): number {
  const hardware = host.get("summary.hardware");
  const usable =
    host.text("runtime.connectionState") === "connected" && host.text("runtime.inMaintenanceMode") !== "true";
  if (!usable || Number(hardware?.at("numCpuThreads")?.text) < cpus) return 0;
  const usedMiB = Number(host.get("summary.quickStats")?.at("overallMemoryUsage")?.text ?? 0);
  return Number(hardware?.at("memorySize")?.text) - usedMiB * MIB;
}

function freeSpace(datastore: ManagedObject): number {
  const summary = datastore.get("summary");
  const usable =
    summary?.at("accessible")?.text === "true" && (summary.at("maintenanceMode")?.text ?? "normal") === "normal";
  return usable ? Number(summary.at("freeSpace")?.text) : 0;
}

function unreservedMemory(pool: ManagedObject): number {
  return Number(pool.get("runtime.memory")?.at("unreservedForVm")?.text);
}

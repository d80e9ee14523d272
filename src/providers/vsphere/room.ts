/** How many more machines of a class fit. An estimate: it counts no overcommitment, thin disks or failover reserve. */
import type { Finding } from "../../driver/provider.js";
import type { Entity } from "./api/inventory.js";
import { type ManagedObject, retrieve } from "./api/properties.js";
import type { VCenter } from "./api/vcenter.js";
import type { Plan } from "./plan.js";
import type { Spec } from "./spec.js";
import { bytesOf, disksOf, GIB } from "./template.js";

const MIB = 2 ** 20;

const PATHS = {
  HostSystem: ["runtime.connectionState", "runtime.inMaintenanceMode", "summary.hardware", "summary.quickStats"],
  Datastore: ["summary"],
  ResourcePool: ["runtime.memory"],
};

export async function checkRoom(
  { session }: VCenter,
  spec: Spec,
  { template, compute, storage }: Pick<Plan, "template" | "compute" | "storage">,
  signal: AbortSignal,
): Promise<Finding[]> {
  const cpus = spec.numCpus || template.numCpus;
  const memory = (spec.memory || template.memoryMiB) * MIB;
  const [first = 0, ...others] = disksOf(template.devices).map(bytesOf);
  const reserved = spec.memoryReservationLockedToMax === true;
  // Memory that is not reserved has a swap file beside the VM.
  const space = Math.max(first, (spec.systemDisk?.size ?? 0) * GIB) + sum(others) + (reserved ? 0 : memory);

  const from = [compute.pool, ...compute.hosts, ...storage.datastores].map(({ ref }: Entity) => ref);
  const objects = await retrieve(
    session,
    { action: "read the free room", from, paths: PATHS, skipForbidden: true },
    signal,
  );
  /** Undefined where the user can read no such object. */
  function fitting(type: string, each: number, free: (object: ManagedObject) => number): number | undefined {
    const counts = objects
      .filter(({ ref }) => ref.type === type)
      .map((one) => Math.max(0, Math.floor(free(one) / each)));
    return counts.length > 0 && !counts.some(Number.isNaN) ? sum(counts) : undefined;
  }

  const limits = Object.entries({
    "the hosts' free memory": fitting("HostSystem", memory, (host) => freeMemory(host, cpus)),
    "the free space": fitting("Datastore", space, freeSpace),
    "the pool's unreserved memory": reserved ? fitting("ResourcePool", memory, unreservedMemory) : undefined,
  }).flatMap(([by, count]) => (count === undefined ? [] : [{ by, count }]));
  if (limits.length === 0)
    return [{ level: "warning", path: [], message: "vCenter does not tell how much room is left" }];
  const room = Math.min(...limits.map(({ count }) => count));
  const details = limits.map(({ by, count }) => `${count} by ${by}`).join(", ");
  return [{ level: room > 0 ? "ok" : "warning", path: [], message: `room for ${room} more (${details})`, room }];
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

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, one) => total + one, 0);
}

/**
 * Reads the free capacity of the hosts, datastores and pool that a class names. A value that vCenter withholds is NaN.
 */
import { MIB } from "../../support/units.js";
import type { Entity } from "./api/inventory.js";
import { type ManagedObject, retrieve } from "./api/properties.js";
import type { Ref } from "./api/xml.js";
import type { ClassContext } from "./context.js";
import type { Plan } from "./plan.js";

const PATHS = {
  HostSystem: [
    "runtime.connectionState",
    "runtime.inMaintenanceMode",
    "summary.hardware",
    "summary.quickStats",
    "datastore",
  ],
  Datastore: ["name", "summary"],
  ResourcePool: ["runtime.memory"],
};

export interface Host {
  ref: Ref;
  /** Connected, and not in maintenance. */
  isUp: boolean;
  threads: number;
  /** The host's free memory. */
  freeBytes: number;
  datastoreIDs: string[];
}

export interface Datastore {
  ref: Ref;
  name: string;
  /** Accessible, and not in maintenance. */
  isUp: boolean;
  freeBytes: number;
}

/** Each list leaves out what the user may not read. */
export interface Capacity {
  hosts: Host[];
  datastores: Datastore[];
  pools: { unreservedBytes: number }[];
}

export async function readCapacity(
  { connection, signal }: ClassContext,
  { compute, storage }: Pick<Plan, "compute" | "storage">,
): Promise<Capacity> {
  const from = [compute.pool, ...compute.hosts, ...storage.datastores].map(({ ref }: Entity) => ref);
  const query = { action: "read the free room", from, paths: PATHS, skipForbidden: true };
  const objects = await retrieve(connection.session, query, signal);
  const ofType = (type: string): ManagedObject[] => objects.filter(({ ref }) => ref.type === type);
  return {
    hosts: ofType("HostSystem").map(hostOf),
    datastores: ofType("Datastore").map(datastoreOf),
    pools: ofType("ResourcePool").map((pool) => ({
      unreservedBytes: Number(pool.get("runtime.memory")?.at("unreservedForVm")?.text),
    })),
  };
}

/** Whether the host could run a VM with that many CPUs, if it has enough memory. */
export function canRun({ isUp, threads }: Host, cpus: number): boolean {
  return isUp && !(threads < cpus);
}

function hostOf(host: ManagedObject): Host {
  const hardware = host.get("summary.hardware");
  const usedMiB = Number(host.get("summary.quickStats")?.at("overallMemoryUsage")?.text ?? 0);
  return {
    ref: host.ref,
    isUp: host.text("runtime.connectionState") === "connected" && host.text("runtime.inMaintenanceMode") !== "true",
    threads: Number(hardware?.at("numCpuThreads")?.text),
    freeBytes: Number(hardware?.at("memorySize")?.text) - usedMiB * MIB,
    datastoreIDs: host.list("datastore").map(({ text }) => text),
  };
}

function datastoreOf(datastore: ManagedObject): Datastore {
  const summary = datastore.get("summary");
  return {
    ref: datastore.ref,
    name: datastore.text("name"),
    isUp: summary?.at("accessible")?.text === "true" && (summary.at("maintenanceMode")?.text ?? "normal") === "normal",
    freeBytes: Number(summary?.at("freeSpace")?.text),
  };
}

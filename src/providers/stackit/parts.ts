/** Converts servers and volumes into `Part`s, the cloud-neutral form in which the driver sees them. */
import { type Part, type Resource, usageIn } from "../../kit/index.js";
import type { Server, Volume } from "./api/answers.js";
import type { ClassContext } from "./context.js";

/** States in which a guest that was running keeps running. */
const BUSY = ["BACKING-UP", "SNAPSHOTTING", "MIGRATING", "UPDATING"];

export function isRunning({ status, powerStatus }: Server): boolean {
  return status === "ACTIVE" || (BUSY.includes(status) && (powerStatus ?? "RUNNING") === "RUNNING");
}

/**
 * Whether the server failed before any guest ran. Any other server in ERROR may hold data, so only a delete removes it.
 */
export function hasFailedToStart({ status, launchedAt }: Server): boolean {
  return status === "ERROR" && !launchedAt;
}

export function serverPart(context: ClassContext, server: Server): Part {
  const { id, name, status: state, createdAt, availabilityZone } = server;
  const uses = usageIn(scopeOf(context, "hosts", availabilityZone), { hosts: hasFailedToStart(server) ? 0 : 1 });
  return { kind: "server", id, name, state, createdAt: Date.parse(createdAt) || undefined, uses };
}

export function volumePart(context: ClassContext, { id, status, size }: Partial<Volume> & { id: string }): Part {
  const uses = usageIn(scopeOf(context, "volumes"), { volumes: 1, storage: size ?? 0 });
  return { kind: "volume", id, state: status, uses };
}

/**
 * Returns the zone, network or project in which this kind of capacity is counted. The default zone is the metro zone.
 */
export function scopeOf({ connection, basics }: ClassContext, resource: Resource, zone?: string | null): string {
  const { region, networking } = basics;
  if (resource === "hosts") return `zone ${zone ?? `${region}-m`}`;
  const isOfNetwork = resource === "addresses" && networking.networkId;
  return isOfNetwork ? `network ${networking.networkId}` : `project ${connection.projectID} in ${region}`;
}

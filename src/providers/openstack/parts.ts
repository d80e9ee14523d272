/** Converts servers, ports and volumes into `Part`s, the cloud-neutral form in which the driver sees them. */
import { type Part, type Resource, usageIn } from "../../kit/index.js";
import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import type { ClassContext } from "./context.js";
import { isUnusedPort } from "./ownership.js";
import { isUnused } from "./proof.js";
import { hasFailedToStart } from "./servers.js";
import type { Spec } from "./spec.js";

export function serverPart(context: ClassContext, server: Server): Part {
  const { id, name, status, created, "OS-EXT-AZ:availability_zone": zone } = server;
  const hosts = hasFailedToStart(server) ? 0 : 1;
  const uses = [...usageIn(zoneScope(zone), { hosts }), ...usageIn(projectScope(context), { servers: 1 })];
  return { kind: "server", id, name, state: status, createdAt: timeOf(created), uses };
}

export function portPart(context: ClassContext, port: Port): Part {
  const { id, name, status, created_at, network_id, fixed_ips } = port;
  const addresses = usageIn(networkScope(network_id), { addresses: fixed_ips.length });
  const uses = [...usageIn(projectScope(context), { ports: 1 }), ...addresses];
  const unused = isUnusedPort(context.basics, port);
  return { kind: "port", id, name, state: status, createdAt: timeOf(created_at), uses, unused };
}

export function volumePart(context: ClassContext, volume: Volume, stays?: string): Part {
  const { id, status: state, created_at, size } = volume;
  const uses = usageIn(projectScope(context), { volumes: 1, storage: size });
  const name = volume.name ?? "";
  return { kind: "volume", id, name, state, createdAt: timeOf(created_at), uses, unused: isUnused(volume), stays };
}

/** Returns the scope (zone, network or project) in which a machine of the class uses this kind of capacity. */
export function scopeOf(context: ClassContext, { availabilityZone, networkID }: Spec, resource: Resource): string {
  if (resource === "hosts") return zoneScope(availabilityZone);
  return resource === "addresses" && networkID ? networkScope(networkID) : projectScope(context);
}

/** Nova also accepts `zone:host`, of which only the zone counts here. */
export function zoneScope(zone: string | null | undefined): string {
  return `zone ${zone?.split(":")[0] || "unknown"}`;
}

function networkScope(id: string): string {
  return `network ${id}`;
}

/** `login.latest` is always set here, because every resource or error that needs a scope comes after a login. */
function projectScope({ connection, basics }: ClassContext): string {
  return `project ${connection.login.latest?.project.id} in ${basics.region}`;
}

/** Parses a timestamp. Cinder's have no time zone, and are in UTC. */
export function timeOf(text: string | null | undefined): number | undefined {
  return text ? Date.parse(text.replace(/Z?$/, "Z")) : undefined;
}

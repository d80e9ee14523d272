/** Finds all that exists of one Machine, and which of it a server uses. */
import type { Part } from "../../driver/provider.js";
import { allDone } from "../../support/signals.js";
import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import { KnownServers } from "./known-servers.js";
import { isBare, ownsPort, ownsVolume } from "./ownership.js";
import type { MachineScope } from "./scope.js";
import { ownServers } from "./servers.js";

export interface Inventory {
  /** When the first request for it was sent. */
  takenAt: number;
  /** The Machine's own, oldest first. */
  servers: Server[];
  /** The Machine's own that no server uses. A port can still name a server that is gone. */
  ports: Port[];
  volumes: Volume[];
  /** The Machine's own ports and volumes that something uses. */
  used: (Part & { serverIDs: string[] })[];
}

export interface Parts {
  ports: boolean;
  volumes: boolean;
}

/**
 * Nova's list silently omits the servers of a cell that is down, and soft-deleted ones. So a port or volume counts as
 * unused only when Nova answers 404 for each server that it names, and such a server joins the inventory if it is ours.
 */
export async function takeInventory(
  scope: MachineScope,
  parts: Parts = { ports: true, volumes: true },
): Promise<Inventory> {
  const { cloud, marks, name, signal } = scope;
  const takenAt = scope.clock.now();
  const [listed, ports, volumes] = await allDone([
    ownServers(scope),
    parts.ports ? cloud.neutron.portsNamed(name, signal) : [],
    parts.volumes ? cloud.cinder.volumesNamed(name, signal) : [],
  ]);
  const known = new KnownServers(scope, listed);
  const inventory: Inventory = { takenAt, servers: [], ports: [], volumes: [], used: [] };

  for (const port of ports) {
    const bare = isBare(port) && port.network_id === scope.identity.networkID;
    if (!bare && !ownsPort(marks, port)) continue;
    // Whose a bare port is shows only by what it is bound to, so one that is bound is never free to take.
    if (!((await known.usePort(port)) || (bare && port.device_id))) inventory.ports.push(port);
    else if (!bare) inventory.used.push({ kind: "port", id: port.id, serverIDs: [port.device_id] });
  }
  for (const volume of volumes.filter((one) => ownsVolume(marks, one))) {
    const serverIDs = volume.attachments.map(({ server_id }) => server_id ?? "");
    if (await known.useVolume(volume)) inventory.used.push({ kind: "volume", id: volume.id, serverIDs });
    else inventory.volumes.push(volume);
  }
  inventory.servers = (await known.owned()).filter((server) => server.name === name);
  return inventory;
}

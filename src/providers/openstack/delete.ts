/** The orphan collector can call with a live Machine's name and a stale ID, so the name alone never condemns a part. */
import type { Deletion } from "../../driver/provider.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/nova.js";
import { type Inventory, takeInventory } from "./inventory.js";
import { ownsPort } from "./ownership.js";
import { removePort } from "./ports.js";
import type { MachineScope } from "./scope.js";
import { removeServer, serverByID } from "./servers.js";
import { awaitDeletionByNova, removeVolume } from "./volumes.js";

export async function deleteMachine(scope: MachineScope): Promise<Deletion> {
  const { serverID, leftover } = scope.target;
  if (leftover) {
    await sweep(scope);
    return { freedCapacity: false };
  }

  let found = serverID ? undefined : await takeInventory(scope);
  const doomed = found?.servers ?? [await serverByID(scope, serverID ?? "")].filter((server) => server !== undefined);
  await allDone(doomed.map((server) => removeServer(scope, server)));
  if (!found || doomed.length > 0) found = await takeInventory(scope);

  // A server names its port well before it binds it, so beside one in BUILD no port is known to be unused.
  const building = found.servers.some(({ status }) => status === "BUILD");
  await removeUnused(scope, { ...found, ports: building ? [] : found.ports });
  for (const id of doomed.flatMap(attachedVolumes)) {
    if (found.volumes.every((volume) => volume.id !== id)) await awaitDeletionByNova(scope, id);
  }
  if (found.servers.length === 0 && found.used.length > 0) {
    scope.log.warn(`left ${found.used.join(" and ")}, which something else uses`);
  }
  return { freedCapacity: doomed.length > 0 };
}

export async function releaseKept(scope: MachineScope): Promise<boolean> {
  const found = await takeInventory(scope);
  if (found.servers.length > 0) return false;
  await removeUnused(scope, found);
  return found.ports.length + found.volumes.length > 0;
}

/** The entry can be stale: each resource is judged by its state now, and nothing goes while the Machine has a server. */
async function sweep(scope: MachineScope): Promise<void> {
  const found = await takeInventory(scope);
  if (found.servers.length > 0) return;
  const ports = found.ports.filter((port) => ownsPort(scope.marks, port) && !port.device_id);
  await removeUnused(scope, { ...found, ports });
}

/** Volumes first: one that a late server takes meanwhile ends the call before that server loses its port. */
async function removeUnused(scope: MachineScope, { ports, volumes }: Inventory): Promise<void> {
  await allDone(volumes.map((volume) => removeVolume(scope, volume)));
  await allDone(ports.map((port) => removePort(scope, port)));
}

function attachedVolumes(server: Server): string[] {
  return server["os-extended-volumes:volumes_attached"].map(({ id }) => id);
}

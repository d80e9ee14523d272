/**
 * A Machine's own delete is an order for all that was made for it. The orphan collector's is one only for the server
 * that it names: it can come with a live Machine's name and a stale ID, so the name alone never condemns a volume.
 */
import { DriverError } from "../../driver/errors.js";
import type { Deletion, DeletionReport, Part } from "../../driver/provider.js";
import { allDone } from "../../support/signals.js";
import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import { attachedTo, cascades, isNovasRoot, isRoot, volumesOf } from "./attachments.js";
import { type Inventory, takeInventory } from "./inventory.js";
import { KnownServers } from "./known-servers.js";
import { isClusterVolume, isMadeByDriver, ownsVolume } from "./ownership.js";
import { removePort } from "./ports.js";
import { isUnused, markDoomed, mayRemove, NO_PROOF } from "./proof.js";
import type { MachineScope } from "./scope.js";
import { removeServer, serverByID } from "./servers.js";
import { awaitDeletionByNova, removeVolume } from "./volumes.js";

const RENAMED = "it has been renamed";

export async function deleteMachine(scope: MachineScope): Promise<Deletion> {
  if (scope.target.leftover) return { freedCapacity: false, parts: await sweep(scope, mayRemove) };

  const { servers, inventory } = await findServers(scope);
  const attached = servers.flatMap(attachedTo);
  const read = await volumesOf(
    scope,
    attached.filter((one) => one.delete_on_termination || !isOrder(scope)),
  );
  // If the collector's call is cut off, no Machine is left to repeat it, and the next list would show no server.
  const doomed = isOrder(scope) ? [] : read.filter((volume) => isOwnVolume(scope, volume));
  await allDone(doomed.map((volume) => markDoomed(scope, volume)));
  await allDone(servers.map((server) => removeServer(scope, server, read)));

  const found = (servers.length === 0 && inventory) || (await takeInventory(scope));
  // A read by ID outranks a list.
  const unlisted = without(attached, [...found.volumes, ...found.used]);
  const cascading = read.filter((volume) => cascades(servers, volume));
  const rest = await volumesOf(scope, without(unlisted, cascading));
  const volumes = [...found.volumes, ...(await freeOwnVolumes(scope, rest))];
  // A server names its port well before it binds it, so beside one in BUILD no port is known to be unused.
  const ports = found.servers.some(({ status }) => status === "BUILD") ? [] : found.ports;
  const parts = [
    ...servers.map(({ id }) => ({ kind: "server", id })),
    ...(await removeUnused(scope, ports, volumes, (volume) => isOrder(scope) || mayRemove(volume))),
    ...(await allDone(cascading.filter(isNovasRoot).map(({ id }) => awaitDeletionByNova(scope, id)))),
    ...spared(scope, found, servers, [...cascading, ...rest]),
  ];
  return { freedCapacity: servers.length > 0, parts };
}

export async function previewDeletion(scope: MachineScope): Promise<DeletionReport> {
  const { servers, inventory } = scope.target.leftover ? { servers: [] } : await findServers(scope);
  const found = inventory ?? (await takeInventory(scope));
  if (scope.target.leftover && found.servers.length > 0) return { parts: [] };
  const attached = await volumesOf(scope, servers.flatMap(attachedTo));
  const freed = found.used.filter(({ serverIDs }) => servers.some(({ id }) => serverIDs.includes(id)));
  const volumes = [
    ...found.volumes.map((one) => ({ id: one.id, ...(!isOrder(scope) && !mayRemove(one) && { stays: NO_PROOF }) })),
    ...attached.filter((volume) => isOwnVolume(scope, volume)).map(({ id }) => ({ id })),
  ];
  const ports = [
    ...(scope.target.leftover ? sweepable(scope, found.ports) : found.ports),
    ...freed.filter(({ kind }) => kind === "port"),
  ];
  const left = { servers: without(found.servers, servers), used: without(found.used, [...freed, ...attached]) };
  const novasRoots = attached.filter((volume) => cascades(servers, volume) && isNovasRoot(volume));
  const parts = [
    ...servers.map(({ id }) => ({ kind: "server", id })),
    ...volumes.map((volume) => ({ kind: "volume", ...volume })),
    ...ports.map(({ id }) => ({ kind: "port", id })),
    ...novasRoots.map(({ id }) => ({ kind: "volume", id })),
    ...spared(scope, left, servers, attached),
  ];
  return { parts };
}

export async function releaseKept(scope: MachineScope): Promise<boolean> {
  return (await sweep(scope, isUnused)).some(({ stays }) => !stays);
}

/** A Machine's own call has its UID. Without an ID, the call comes from a person who has typed the name. */
function isOrder({ machine }: MachineScope): boolean {
  return machine.uid !== "" || machine.providerID === "";
}

async function findServers(scope: MachineScope): Promise<{ servers: Server[]; inventory?: Inventory }> {
  const { serverID } = scope.target;
  if (serverID) return { servers: [await serverByID(scope, serverID)].filter((server) => server !== undefined) };
  const inventory = await takeInventory(scope);
  return { servers: inventory.servers, inventory };
}

/** The entry can be stale: each part is judged by its state now, and nothing goes while the Machine has a server. */
async function sweep(scope: MachineScope, isProven: (volume: Volume) => boolean): Promise<Part[]> {
  const { servers, ports, volumes } = await takeInventory(scope);
  if (servers.length > 0) return [];
  // The inventory can have waited long for another service.
  const current = await freeOwnVolumes(scope, await volumesOf(scope, volumes));
  return removeUnused(scope, sweepable(scope, ports), current, isProven);
}

function sweepable({ marks }: MachineScope, ports: Port[]): Port[] {
  return ports.filter((port) => isMadeByDriver(marks, port) && !port.device_id);
}

/** Volumes first: one that a late server takes meanwhile ends the call before that server loses its port. */
async function removeUnused(
  scope: MachineScope,
  ports: Port[],
  volumes: Volume[],
  mayGo: (volume: Volume) => boolean,
): Promise<Part[]> {
  const ofVolumes = allDone(volumes.map((volume) => removeVolume(scope, volume, mayGo)));
  await ofVolumes.catch((caught) => {
    if (DriverError.from(caught).code === "Aborted") throw caught;
  });
  return (await allDone([ofVolumes, allDone(ports.map((port) => removePort(scope, port)))])).flat();
}

async function freeOwnVolumes(scope: MachineScope, volumes: Volume[]): Promise<Volume[]> {
  const known = new KnownServers(scope, []);
  const free: Volume[] = [];
  for (const volume of volumes) {
    if (isOwnVolume(scope, volume) && !(await known.useVolume(volume))) free.push(volume);
  }
  return free;
}

/** What was made for the Machine, and somebody has taken over. */
function spared(
  scope: MachineScope,
  left: Pick<Inventory, "servers" | "used">,
  removed: Server[],
  attached: Volume[],
): Part[] {
  const isRenamed = (volume: Volume): boolean =>
    isClusterVolume(scope.marks, volume)
      ? !isOwnVolume(scope, volume)
      : cascades(removed, volume) && isRoot(volume) && Boolean(volume.name);
  const used = left.servers.length > 0 ? [] : left.used;
  return [
    ...attached.filter(isRenamed).map(({ id }) => ({ kind: "volume", id, stays: RENAMED })),
    ...used.map(({ kind, id }) => ({ kind, id, stays: "something else uses it" })),
  ];
}

function without<T extends { id: string }>(all: T[], others: { id: string }[]): T[] {
  return all.filter(({ id }) => others.every((other) => other.id !== id));
}

function isOwnVolume({ marks, name }: MachineScope, volume: Volume): boolean {
  return volume.name === name && ownsVolume(marks, volume);
}

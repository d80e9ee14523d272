/**
 * Deletes a Machine's resources. How much may be deleted depends on who calls.
 *
 * When the Machine itself is being deleted, the call is an order to delete everything that was created for it. A call
 * from MCM's orphan collector covers only the server that it names: it can carry a live Machine's name with a stale ID,
 * so a matching name alone never justifies deleting a volume.
 */
import { type DeletionReport, DriverError, type Part } from "../../kit/index.js";
import { allDone } from "../../support/signals.js";
import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import { attachedTo, cascades, isNovasRoot, isRoot, mayCascade, volumesOf } from "./attachments.js";
import type { MachineContext } from "./context.js";
import { KnownServers } from "./known-servers.js";
import { isClusterVolume, isOwnVolume, isUnusedPort, targetOf } from "./ownership.js";
import { portPart, serverPart, volumePart } from "./parts.js";
import { removePort } from "./ports.js";
import { markDoomed, mayRemove, NO_PROOF } from "./proof.js";
import { removeServer, serverByID } from "./servers.js";
import { kindsOf, type Survey, takeSurvey } from "./survey.js";
import { awaitDeletionByNova, removeVolume } from "./volumes.js";

const RENAMED = "it has been renamed";

export async function deleteMachine(context: MachineContext): Promise<DeletionReport> {
  if (targetOf(context).leftover) return { parts: await sweep(context) };

  const { servers, survey } = await findServers(context);
  const attached = servers.flatMap(attachedTo);
  const read = await volumesOf(
    context,
    attached.filter((one) => mayCascade(one) || !isOrder(context)),
  );
  // For the orphan collector, mark the server's volumes before the server is deleted. If this call is interrupted, no
  // Machine is left to repeat it, and only the mark lets a later sweep delete them.
  const doomed = isOrder(context) ? [] : read.filter((volume) => isOwnVolume(context, volume));
  await allDone(doomed.map((volume) => markDoomed(context, volume)));
  await allDone(servers.map((server) => removeServer(context, server, read)));

  const found = servers.length > 0 ? await takeSurvey(context) : (survey ?? (await surveyRemains(context)));
  // The list can miss a volume that was attached, so read those by their IDs.
  const unlisted = without(attached, [...found.volumes, ...found.used]);
  // If Nova does not say which volumes it deletes with a server, the Machine's own volume looks like one of them
  // although it may still exist. So it is left out here, and gets read again.
  const cascading = read.filter((volume) => cascades(servers, volume) && !isOwnVolume(context, volume));
  const rest = await volumesOf(context, without(unlisted, cascading));
  const volumes = [...found.volumes, ...(await freeOwnVolumes(context, rest))];
  // Nova binds a port some time after it accepts the server. While a server is in BUILD, any port may be about to be
  // used.
  const ports = found.servers.some(({ status }) => status === "BUILD") ? [] : found.ports;
  const parts = [
    ...servers.map((server) => serverPart(context, server)),
    ...(await removeUnused(context, ports, volumes, (volume) => isOrder(context) || mayRemove(volume))),
    ...(await allDone(cascading.filter(isNovasRoot).map((volume) => awaitDeletionByNova(context, volume)))),
    ...spared(context, found, servers, [...cascading, ...rest]),
  ];
  return { parts };
}

export async function previewDeletion(context: MachineContext): Promise<DeletionReport> {
  const { leftover } = targetOf(context);
  const { servers, survey } = leftover ? { servers: [] } : await findServers(context);
  const found = survey ?? (await takeSurvey(context));
  if (leftover && found.servers.length > 0) return { parts: [] };
  const attached = await volumesOf(context, servers.flatMap(attachedTo));
  const freed = found.used.filter(({ serverIDs }) => servers.some(({ id }) => serverIDs.includes(id)));
  const ports = leftover ? sweepable(context, found.ports) : found.ports;
  const goesAlong = (one: Volume): boolean => isOwnVolume(context, one) || (cascades(servers, one) && isNovasRoot(one));
  const left = { servers: without(found.servers, servers), used: without(found.used, [...freed, ...attached]) };
  const parts = [
    ...servers.map((server) => serverPart(context, server)),
    ...found.volumes.map((one) => volumePart(context, one, isOrder(context) || mayRemove(one) ? undefined : NO_PROOF)),
    ...attached.filter(goesAlong).map((volume) => volumePart(context, volume)),
    ...ports.map((port) => portPart(context, port)),
    ...freed.filter(({ kind }) => kind === "port"),
    ...spared(context, left, servers, attached),
  ];
  return { parts };
}

/**
 * Whether the call is an order to delete everything of this Machine, and not a call from the orphan collector. The
 * deletion of a Machine object carries its UID. A call without a provider ID comes from a person who typed the name.
 */
function isOrder({ machine }: MachineContext): boolean {
  return machine.uid !== "" || machine.providerID === "";
}

async function findServers(context: MachineContext): Promise<{ servers: Server[]; survey?: Survey }> {
  const { serverID } = targetOf(context);
  if (serverID) return { servers: [await serverByID(context, serverID)].filter((server) => server !== undefined) };
  const survey = await takeSurvey(context);
  return { servers: survey.servers, survey };
}

/**
 * Looks for what remains when the server is already gone. Only a list can show its volume then, and no later call will
 * look again. So if the class should have a volume and the list shows none, this lists a second time.
 */
async function surveyRemains(context: MachineContext): Promise<Survey> {
  const found = await takeSurvey(context);
  return found.volumes.length === 0 && kindsOf(context.basics).volumes ? takeSurvey(context) : found;
}

/**
 * Deletes a leftover for the orphan collector. The collector's list entry can be stale, so each resource is judged by
 * its current state, and nothing is deleted while the Machine has a server.
 */
async function sweep(context: MachineContext): Promise<Part[]> {
  const { servers, ports, volumes } = await takeSurvey(context);
  if (servers.length > 0) return [];
  // Read the volumes again, because the survey may have waited a long time for another service.
  const current = await freeOwnVolumes(context, await volumesOf(context, volumes));
  return removeUnused(context, sweepable(context, ports), current, mayRemove);
}

function sweepable({ basics }: MachineContext, ports: Port[]): Port[] {
  return ports.filter((port) => isUnusedPort(basics, port));
}

/**
 * Deletes the volumes that `mayGo` allows, and then the ports. In this order, if a server appears late and takes a
 * volume, the call aborts before it deletes that server's port.
 */
async function removeUnused(
  context: MachineContext,
  ports: Port[],
  volumes: Volume[],
  mayGo: (volume: Volume) => boolean,
): Promise<Part[]> {
  const ofVolumes = allDone(volumes.map((volume) => removeVolume(context, volume, mayGo)));
  await ofVolumes.catch((caught) => {
    if (DriverError.from(caught).code === "Aborted") throw caught;
  });
  return (await allDone([ofVolumes, allDone(ports.map((port) => removePort(context, port)))])).flat();
}

async function freeOwnVolumes(context: MachineContext, volumes: Volume[]): Promise<Volume[]> {
  const known = new KnownServers(context, []);
  const free: Volume[] = [];
  for (const volume of volumes) {
    if (isOwnVolume(context, volume) && !(await known.useVolume(volume))) free.push(volume);
  }
  return free;
}

/** Reports the resources that were created for the Machine but stay, because somebody has renamed them or uses them. */
function spared(
  context: MachineContext,
  left: Pick<Survey, "servers" | "used">,
  removed: Server[],
  attached: Volume[],
): Part[] {
  const isRenamed = (volume: Volume): boolean =>
    isClusterVolume(context.basics, volume)
      ? !isOwnVolume(context, volume)
      : cascades(removed, volume) && isRoot(volume) && Boolean(volume.name);
  const used = left.servers.length > 0 ? [] : left.used;
  return [
    ...attached.filter(isRenamed).map((volume) => volumePart(context, volume, RENAMED)),
    ...used.map((part) => ({ ...part, stays: "something else uses it" })),
  ];
}

function without<T extends { id: string }>(all: T[], others: { id: string }[]): T[] {
  return all.filter(({ id }) => others.every((other) => other.id !== id));
}

/** The volumes that are attached to a server, and which of them Nova would delete with it. */
import { DriverError, waitFor } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import type { Volume } from "./api/cinder.js";
import type { Server } from "./api/nova.js";
import type { MachineContext } from "./context.js";
import { hasMachineMark, isClusterVolume, isOwnVolume } from "./ownership.js";

/** Longer than Nova waits for a guest to let go of a disk. */
const DETACH_TIMEOUT_MS = 5 * MINUTE;

type Attached = Server["os-extended-volumes:volumes_attached"][number];

export function attachedTo(server: Server): Attached[] {
  return server["os-extended-volumes:volumes_attached"];
}

/** Reads each by its ID, and leaves out those that are gone. */
export async function volumesOf({ connection, signal }: MachineContext, wanted: { id: string }[]): Promise<Volume[]> {
  const volumes = await Promise.all(wanted.map(({ id }) => connection.cinder.volume(id, signal)));
  return volumes.filter((volume) => volume !== undefined);
}

/** Where Nova does not tell, any volume may go with its server. */
export function mayCascade({ delete_on_termination }: Attached): boolean {
  return delete_on_termination !== false;
}

export function cascades(servers: Server[], { id }: Volume): boolean {
  return servers.flatMap(attachedTo).some((one) => one.id === id && mayCascade(one));
}

/** It is the first disk, or is not attached yet, as while its server is being built. */
export function isRoot({ attachments }: Volume): boolean {
  return attachments.every(({ device }) => !device || /^\/dev\/(s|v|xv|h)da$/.test(device));
}

/** Nova gives the root volume that it makes no name. If it has one, somebody wants to keep it. */
export function isNovasRoot(volume: Volume): boolean {
  return !volume.name && isRoot(volume);
}

/** Sees to it that only Nova's own root volume goes with the server. `known` spares the reads. */
export async function spareVolumes(context: MachineContext, server: Server, known?: Volume[]): Promise<void> {
  const volumes = known ?? (await volumesOf(context, attachedTo(server).filter(mayCascade)));
  for (const volume of volumes.filter((one) => cascades([server], one) && !isNovasRoot(one))) {
    const isCertain = attachedTo(server).some((one) => one.id === volume.id && one.delete_on_termination);
    await (isCertain ? keep : spareBlindly)(context, server, volume);
  }
}

async function keep({ connection, signal }: MachineContext, server: Server, { id }: Volume): Promise<void> {
  await connection.nova.keepVolume(server.id, id, signal).catch((caught) => {
    throw DriverError.from(caught).adding("the server stays until that volume is detached");
  });
}

/** Without microversions, Nova neither tells nor changes whether a volume goes with its server. */
async function spareBlindly(context: MachineContext, server: Server, volume: Volume): Promise<void> {
  const { connection, signal } = context;
  const { id } = volume;
  const cause = `the compute endpoint drops microversions, so volume ${id} could go with server ${server.id}, which stays`;
  if (isRoot(volume)) {
    // The Machine's own goes anyway, and one that the driver made was attached so that it survives.
    if (isOwnVolume(context, volume) || (isClusterVolume(context.basics, volume) && hasMachineMark(volume))) return;
    throw new DriverError("FailedPrecondition", `${cause} until you delete it yourself`);
  }
  try {
    if (volume.status !== "detaching") await connection.nova.detachVolume(server.id, id, signal);
    await waitFor(context, {
      what: `volume ${id} to be detached`,
      pace: {},
      timeoutMs: DETACH_TIMEOUT_MS,
      read: () => connection.nova.server(server.id, signal),
      isDone: (now) => !now || attachedTo(now).every((one) => one.id !== id),
    });
  } catch (caught) {
    throw DriverError.from(caught).adding(`${cause} until that volume is detached`);
  }
}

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

/** Reads each volume by its ID, and leaves out those that no longer exist. */
export async function volumesOf({ connection, signal }: MachineContext, wanted: { id: string }[]): Promise<Volume[]> {
  const volumes = await Promise.all(wanted.map(({ id }) => connection.cinder.volume(id, signal)));
  return volumes.filter((volume) => volume !== undefined);
}

/** Whether Nova may delete this volume together with its server. If Nova does not say, we assume that it may. */
export function mayCascade({ delete_on_termination }: Attached): boolean {
  return delete_on_termination !== false;
}

export function cascades(servers: Server[], { id }: Volume): boolean {
  return servers.flatMap(attachedTo).some((one) => one.id === id && mayCascade(one));
}

/** Whether the volume is its server's first disk. A volume without a device yet, as during a build, also counts. */
export function isRoot({ attachments }: Volume): boolean {
  return attachments.every(({ device }) => !device || /^\/dev\/(s|v|xv|h)da$/.test(device));
}

/**
 * Whether this is a root volume that Nova created. Nova gives those no name, so a name means somebody wants to keep it.
 */
export function isNovasRoot(volume: Volume): boolean {
  return !volume.name && isRoot(volume);
}

/**
 * Makes sure that deleting the server deletes no volume except the root volume that Nova created. Pass `known` if the
 * attached volumes have already been read.
 */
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

/**
 * Protects a volume on a cloud without microversions, where Nova can neither show nor change whether a volume is
 * deleted with its server. The only way is to detach the volume, which is impossible for a root volume.
 */
async function spareBlindly(context: MachineContext, server: Server, volume: Volume): Promise<void> {
  const { connection, signal } = context;
  const { id } = volume;
  const cause = `the compute endpoint drops microversions, so volume ${id} could go with server ${server.id}, which stays`;
  if (isRoot(volume)) {
    // Two root volumes need no protection: the Machine's own is deleted anyway, and one that the driver created was
    // attached with `delete_on_termination: false`.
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

/** Awaiting, freeing and removing a Machine's volumes. */
import { DriverError, type Part, waitFor } from "../../kit/index.js";
import { MINUTE, SECOND } from "../../support/clock.js";
import { LATE_WRITE_MS, lookForLateWrite } from "../../support/poll.js";
import type { Volume } from "./api/cinder.js";
import type { MachineContext } from "./context.js";
import { KnownServers } from "./known-servers.js";
import { timeOf, volumePart } from "./parts.js";
import { markDoomed, NO_PROOF } from "./proof.js";

const ATTACHED = ["reserved", "attaching", "in-use", "detaching"];
const ERROR_DELETING = "Cinder cannot delete it (error_deleting)";
/** Cinder's one refusal for a volume that is busy, has snapshots, is in a group or awaits a transfer. */
const NOT_DELETABLE = /must not be migrating, attached/;
/**
 * Cinder gives the quota back in the step after the one that makes it answer 404. Its figures of usage cannot show
 * when, as everyone in the project moves them.
 */
const QUOTA_LAG_MS = SECOND;
/** Cinder never ends a state that its service died in. Any other, such as a backup's, is somebody's work and is awaited. */
const CAN_STICK = ["creating", "downloading", "deleting"];
/** Three times as long as a create waits for a volume. */
const STUCK_AFTER_MS = 60 * MINUTE;

/** Neither usable nor deletable now, but on its way to one of the two, or to being gone. */
export function isBusy({ status }: Volume): boolean {
  return status !== "available" && !status.startsWith("error") && !ATTACHED.includes(status);
}

/** Brings a volume that no server uses to rest: `available`, in an error state, or stuck. Undefined if it is gone. */
export async function bringToRest(context: MachineContext, volume: Volume): Promise<Volume | undefined> {
  const idle = isBusy(volume) ? await awaitIdle(context, volume.id) : volume;
  return idle && ATTACHED.includes(idle.status) ? detachFromAbsentServer(context, idle) : idle;
}

/** Returns when Cinder answers 404, or lastingly refuses. `mayGo` is asked again after any wait. */
export async function tryToRemoveVolume(
  context: MachineContext,
  found: Volume,
  mayGo: (volume: Volume) => boolean,
): Promise<{ part: Part; refused?: Volume }> {
  if (!mayGo(found)) return { part: volumePart(context, found, NO_PROOF) };
  const volume = await bringToRest(context, found);
  if (!volume) return { part: volumePart(context, found) };
  if (volume.name !== found.name || !mayGo(volume))
    return { part: volumePart(context, volume, "somebody has just changed it") };
  const refusal = await deleteVolume(context, volume);
  return { part: volumePart(context, volume, refusal), ...(refusal && { refused: volume }) };
}

/** A volume that Cinder refuses to delete is marked, so that a later sweep tries again. */
export async function removeVolume(
  context: MachineContext,
  found: Volume,
  mayGo: (volume: Volume) => boolean,
): Promise<Part> {
  const { part, refused } = await tryToRemoveVolume(context, found, mayGo);
  if (refused) await markDoomed(context, refused);
  return part;
}

/** After a removal whose quota is wanted at once. */
export function awaitQuota({ clock, signal }: MachineContext): Promise<void> {
  return clock.sleep(QUOTA_LAG_MS, signal);
}

/** Nova deletes the root volume that it made without waiting for Cinder. */
export async function awaitDeletionByNova(context: MachineContext, volume: Volume): Promise<Part> {
  const left = await awaitIdle(context, volume.id);
  return volumePart(context, volume, left && `Nova did not delete it, and it is ${left.status}`);
}

/** Gives Cinder's reason if the volume stays. */
async function deleteVolume(context: MachineContext, before: Volume): Promise<string | undefined> {
  const { id, status } = before;
  const { connection, signal } = context;
  if (status === "error_deleting") return ERROR_DELETING;
  if (ATTACHED.includes(status) || isBusy(before)) return `it stays ${status}, though no server uses it`;
  try {
    await connection.cinder.deleteVolume(id, signal);
  } catch (caught) {
    const { message } = DriverError.from(caught);
    const current = await connection.cinder.volume(id, signal);
    if (current?.status === status && NOT_DELETABLE.test(message)) return message;
    if (current && ATTACHED.includes(current.status)) throw takenMeanwhile(id);
    // Cinder refuses to delete a volume that is going already, as after a repeated request.
    if (current && !current.status.endsWith("deleting")) throw caught;
  }
  const left = await waitFor<Volume | undefined>(context, {
    what: `volume ${id} to go`,
    pace: connection.pace.volumeDeletion,
    before,
    read: () => connection.cinder.volume(id, signal),
    isDone: (now) => !now || now.status === "error_deleting",
    // Cinder puts a volume back when its backend finds it busy.
    hasFailed: (now) => now?.status === "available",
  });
  return left && (left.status === "available" ? "Cinder took the request, and then kept it" : ERROR_DELETING);
}

function takenMeanwhile(id: string): DriverError {
  return new DriverError("Aborted", `volume ${id} has just been taken by a server`);
}

/** It also ends for a volume that is stuck, which is watched a little first, as the cloud's clock is not ours. */
function awaitIdle(context: MachineContext, id: string): Promise<Volume | undefined> {
  const { clock } = context;
  const began = clock.now();
  const isStuck = ({ status, updated_at, created_at }: Volume): boolean =>
    CAN_STICK.includes(status) &&
    clock.now() - began >= LATE_WRITE_MS &&
    began - (timeOf(updated_at ?? created_at) ?? began) >= STUCK_AFTER_MS;
  return waitFor(context, {
    what: `volume ${id} to come to rest`,
    pace: {},
    read: () => context.connection.cinder.volume(id, context.signal),
    isDone: (volume) => !volume || !isBusy(volume) || isStuck(volume),
  });
}

/**
 * A refused create, or a detach that Nova gave up, leaves a volume attached to a server that does not exist. A create
 * that is still on its way looks the same, so it gets time to show before the attachment is removed.
 */
async function detachFromAbsentServer(context: MachineContext, { id }: Volume): Promise<Volume | undefined> {
  const { clock, connection, signal } = context;
  let volume: Volume | undefined;
  const isFree = async (): Promise<true | undefined> => {
    volume = await connection.cinder.volume(id, signal);
    return !volume || !ATTACHED.includes(volume.status) || undefined;
  };
  context.progress(`waiting for volume ${id} to be released`);
  if ((await lookForLateWrite(clock, signal, isFree)) || !volume) return volume && bringToRest(context, volume);

  // The attachments that are judged are the ones that are removed.
  const attachments = await connection.cinder.attachments(volume, signal);
  if (await new KnownServers(context, []).useVolume({ ...volume, attachments })) throw takenMeanwhile(id);
  for (const { attachment_id } of attachments) await connection.cinder.deleteAttachment(attachment_id, signal);
  return (await lookForLateWrite(clock, signal, isFree)) ? volume && bringToRest(context, volume) : volume;
}

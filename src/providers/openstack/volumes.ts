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
/** Cinder gives this same error for a volume that is busy, has snapshots, is in a group or awaits a transfer. */
const NOT_DELETABLE = /must not be migrating, attached/;
/**
 * Cinder frees a deleted volume's quota shortly after it starts to answer 404 for it. Polling the usage would not show
 * when, because everyone in the project changes it, so we wait a fixed time.
 */
const QUOTA_LAG_MS = SECOND;
/**
 * A volume stays in one of these states for ever if Cinder's service crashes during it. Any other busy state, such as
 * that of a backup, means that somebody is working on the volume, so we keep waiting.
 */
const CAN_STICK = ["creating", "downloading", "deleting"];
/**
 * After this time in such a state, a volume counts as stuck. It is three times as long as a create waits for a volume.
 */
const STUCK_AFTER_MS = 60 * MINUTE;

/** Whether the volume is in a transient state, in which it can be neither used nor deleted. */
export function isBusy({ status }: Volume): boolean {
  return status !== "available" && !status.startsWith("error") && !ATTACHED.includes(status);
}

/**
 * Takes a volume that no server uses to a stable state: `available`, an error state, or stuck. This waits for running
 * operations, and removes attachments to deleted servers. Returns undefined if the volume is gone.
 */
export async function bringToRest(context: MachineContext, volume: Volume): Promise<Volume | undefined> {
  const idle = isBusy(volume) ? await awaitIdle(context, volume.id) : volume;
  return idle && ATTACHED.includes(idle.status) ? detachFromAbsentServer(context, idle) : idle;
}

/**
 * Deletes the volume if `mayGo` allows it, and checks `mayGo` again after any wait. Returns when Cinder answers 404, or
 * when it is clear that the volume stays. `refused` is set if Cinder would not delete it.
 */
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

/**
 * Like `tryToRemoveVolume`, but marks a volume that Cinder refuses to delete, so that the orphan collector tries again.
 */
export async function removeVolume(
  context: MachineContext,
  found: Volume,
  mayGo: (volume: Volume) => boolean,
): Promise<Part> {
  const { part, refused } = await tryToRemoveVolume(context, found, mayGo);
  if (refused) await markDoomed(context, refused);
  return part;
}

/** Waits until Cinder has freed a deleted volume's quota. Call this if the next step needs that quota. */
export function awaitQuota({ clock, signal }: MachineContext): Promise<void> {
  return clock.sleep(QUOTA_LAG_MS, signal);
}

/** Waits until a root volume that Nova created is gone. Nova requests its deletion, but does not wait for Cinder. */
export async function awaitDeletionByNova(context: MachineContext, volume: Volume): Promise<Part> {
  const left = await awaitIdle(context, volume.id);
  return volumePart(context, volume, left && `Nova did not delete it, and it is ${left.status}`);
}

/** Deletes the volume. Returns the reason if it stays, and undefined if it is gone. */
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
    // Cinder also rejects the request if the volume is already being deleted, as after a retry. That is not an error.
    if (current && !current.status.endsWith("deleting")) throw caught;
  }
  const left = await waitFor<Volume | undefined>(context, {
    what: `volume ${id} to go`,
    pace: connection.pace.volumeDeletion,
    before,
    read: () => connection.cinder.volume(id, signal),
    isDone: (now) => !now || now.status === "error_deleting",
    // Cinder makes a volume `available` again if its storage backend reports it as busy.
    hasFailed: (now) => now?.status === "available",
  });
  return left && (left.status === "available" ? "Cinder took the request, and then kept it" : ERROR_DELETING);
}

function takenMeanwhile(id: string): DriverError {
  return new DriverError("Aborted", `volume ${id} has just been taken by a server`);
}

/**
 * Waits until the volume is no longer busy, is gone, or is stuck. Our clock may differ from the cloud's, so even a
 * volume whose timestamp says that it is stuck is watched for a short time first.
 */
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
 * Removes a volume's attachment to a server that does not exist, which a rejected create or an abandoned detach can
 * leave. A create request that is still in progress looks the same, so this first waits for such a server to appear.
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

  // Read the attachments only once, so that exactly those that were checked are deleted.
  const attachments = await connection.cinder.attachments(volume, signal);
  if (await new KnownServers(context, []).useVolume({ ...volume, attachments })) throw takenMeanwhile(id);
  for (const { attachment_id } of attachments) await connection.cinder.deleteAttachment(attachment_id, signal);
  return (await lookForLateWrite(clock, signal, isFree)) ? volume && bringToRest(context, volume) : volume;
}

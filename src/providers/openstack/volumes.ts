/** Awaiting, freeing and removing a Machine's volumes. */
import { DriverError } from "../../driver/errors.js";
import type { Part } from "../../driver/provider.js";
import { lookForLateWrite } from "../../support/poll.js";
import type { Volume } from "./api/cinder.js";
import { KnownServers } from "./known-servers.js";
import { markDoomed, NO_PROOF } from "./proof.js";
import { type MachineScope, waitFor } from "./scope.js";

const ATTACHED = ["reserved", "attaching", "in-use", "detaching"];
const ERROR_DELETING = "Cinder cannot delete it (error_deleting)";
/** Cinder's one refusal for a volume that is busy, has snapshots, is in a group or awaits a transfer. */
const NOT_DELETABLE = /must not be migrating, attached/;

/** Neither usable nor deletable now, but on its way to one of the two, or to being gone. */
export function isBusy({ status }: Volume): boolean {
  return status !== "available" && !status.startsWith("error") && !ATTACHED.includes(status);
}

/** Brings a volume that no server uses to rest: `available`, in an error state, or stuck. Undefined if it is gone. */
export async function settleVolume(scope: MachineScope, volume: Volume): Promise<Volume | undefined> {
  const idle = isBusy(volume) ? await awaitIdle(scope, volume.id) : volume;
  return idle && ATTACHED.includes(idle.status) ? detachFromAbsentServer(scope, idle) : idle;
}

/**
 * Returns when Cinder answers 404, or lastingly refuses. The volume is then marked, so that a later sweep tries again.
 * `mayGo` is asked again after any wait.
 */
export async function removeVolume(
  scope: MachineScope,
  found: Volume,
  mayGo: (volume: Volume) => boolean,
): Promise<Part> {
  const part = { kind: "volume", id: found.id };
  if (!mayGo(found)) return { ...part, stays: NO_PROOF };
  const volume = await settleVolume(scope, found);
  if (!volume) return part;
  if (volume.name !== found.name || !mayGo(volume)) return { ...part, stays: "somebody has just changed it" };
  const refusal = await deleteVolume(scope, volume);
  if (refusal) await markDoomed(scope, volume);
  return { ...part, stays: refusal };
}

/** Nova deletes the root volume that it made without waiting for Cinder. */
export async function awaitDeletionByNova(scope: MachineScope, id: string): Promise<Part> {
  const left = await awaitIdle(scope, id);
  return { kind: "volume", id, stays: left && `Nova did not delete it, and it is ${left.status}` };
}

/** Gives Cinder's reason if the volume stays. */
async function deleteVolume(scope: MachineScope, { id, status }: Volume): Promise<string | undefined> {
  const { cloud, signal } = scope;
  if (status === "error_deleting") return ERROR_DELETING;
  if (ATTACHED.includes(status)) return `it stays ${status}, though no server uses it`;
  try {
    await cloud.cinder.deleteVolume(id, signal);
  } catch (caught) {
    const { message } = DriverError.from(caught);
    const current = await cloud.cinder.volume(id, signal);
    if (current?.status === status && NOT_DELETABLE.test(message)) return message;
    if (current && ATTACHED.includes(current.status)) throw takenMeanwhile(id);
    // Cinder refuses to delete a volume that is going already, as after a repeated request.
    if (current && !current.status.endsWith("deleting")) throw caught;
  }
  const { left } = await waitFor(scope, `volume ${id} to go`, cloud.pace.volumeDeletion, async () => {
    const current = await cloud.cinder.volume(id, signal);
    return !current || current.status === "error_deleting" ? { left: current } : undefined;
  });
  return left && ERROR_DELETING;
}

function takenMeanwhile(id: string): DriverError {
  return new DriverError("Aborted", `volume ${id} has just been taken by a server`);
}

async function awaitIdle(scope: MachineScope, id: string): Promise<Volume | undefined> {
  const { volume } = await waitFor(scope, `volume ${id} to come to rest`, {}, async () => {
    const current = await scope.cloud.cinder.volume(id, scope.signal);
    return current && isBusy(current) ? undefined : { volume: current };
  });
  return volume;
}

/**
 * A refused create, or a detach that Nova gave up, leaves a volume attached to a server that does not exist. A create
 * that is still on its way looks the same, so it gets time to show before the attachment is removed.
 */
async function detachFromAbsentServer(scope: MachineScope, { id }: Volume): Promise<Volume | undefined> {
  const { clock, cloud, signal } = scope;
  let volume: Volume | undefined;
  const isFree = async (): Promise<true | undefined> => {
    volume = await cloud.cinder.volume(id, signal);
    return !volume || !ATTACHED.includes(volume.status) || undefined;
  };
  scope.progress(`waiting for volume ${id} to be released`);
  if ((await lookForLateWrite(clock, signal, isFree)) || !volume) return volume && settleVolume(scope, volume);

  // The attachments that are judged are the ones that are removed.
  const attachments = await cloud.cinder.attachments(volume, signal);
  if (await new KnownServers(scope, []).useVolume({ ...volume, attachments })) throw takenMeanwhile(id);
  for (const { attachment_id } of attachments) await cloud.cinder.deleteAttachment(attachment_id, signal);
  return (await lookForLateWrite(clock, signal, isFree)) ? volume && settleVolume(scope, volume) : volume;
}

/** Awaiting, freeing and removing a Machine's volumes. */
import { DriverError } from "../../driver/errors.js";
import { lookForLateWrite } from "../../support/poll.js";
import type { Volume } from "./api/cinder.js";
import { KnownServers } from "./known-servers.js";
import { type MachineScope, waitFor } from "./scope.js";

const ATTACHED = ["reserved", "attaching", "in-use", "detaching"];

/** Neither usable nor deletable now, but on its way to one of the two, or to being gone. */
export function isBusy({ status }: Volume): boolean {
  return status !== "available" && !status.startsWith("error") && !ATTACHED.includes(status);
}

/** Brings a volume that no server uses to rest: `available`, or in an error state. Undefined if it is gone. */
export async function settleVolume(scope: MachineScope, volume: Volume): Promise<Volume | undefined> {
  const idle = isBusy(volume) ? await awaitIdle(scope, volume.id) : volume;
  return idle && ATTACHED.includes(idle.status) ? detachFromAbsentServer(scope, idle) : idle;
}

/** Returns when Cinder answers 404, or has given up on the volume. */
export async function removeVolume(scope: MachineScope, volume: Volume): Promise<void> {
  const { cloud, signal } = scope;
  const { id } = volume;
  let left = await settleVolume(scope, volume);
  if (left && left.status !== "error_deleting") {
    await cloud.cinder.deleteVolume(id, signal).catch(async (caught) => {
      // Cinder refuses to delete a volume that is going already, as after a repeated request.
      const current = await cloud.cinder.volume(id, signal);
      if (current && !current.status.endsWith("deleting")) throw caught;
    });
    left = await waitFor(scope, `volume ${id} to go`, cloud.pace.volumeDeletion, async () => {
      const current = await cloud.cinder.volume(id, signal);
      return !current || current.status === "error_deleting" ? { current } : undefined;
    }).then(({ current }) => current);
  }
  if (left) scope.log.warn(`Cinder cannot delete volume ${id} (error_deleting); it stays a leftover`);
}

/** Nova deletes the root volume that it made without waiting for Cinder. No other volume is in `deleting` then. */
export async function awaitDeletionByNova(scope: MachineScope, id: string): Promise<void> {
  const volume = await scope.cloud.cinder.volume(id, scope.signal);
  const left = volume?.status === "deleting" ? await awaitIdle(scope, id) : volume;
  if (left?.status === "error_deleting") scope.log.warn(`Cinder cannot delete volume ${id} (error_deleting)`);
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
  if (await new KnownServers(scope, []).useVolume({ ...volume, attachments })) {
    throw new DriverError("Aborted", `volume ${id} has just been taken by a server`);
  }
  for (const { attachment_id } of attachments) await cloud.cinder.deleteAttachment(attachment_id, signal);
  if (await lookForLateWrite(clock, signal, isFree)) return volume && settleVolume(scope, volume);
  throw new DriverError("FailedPrecondition", `volume ${id} stays ${volume.status}, though no server uses it`);
}

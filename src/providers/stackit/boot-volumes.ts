/**
 * Makes sure that boot volumes are deleted. STACKIT deletes one by itself some time after its server, but may fail to.
 * The volume is created without labels, so the driver labels it while the server still shows whose volume it is.
 */
import { DriverError, type Part, waitFor } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import { LATE_WRITE_MS, WaitTimeout } from "../../support/poll.js";
import type { Server, Volume } from "./api/answers.js";
import type { ClassContext, MachineContext } from "./context.js";
import { ignoreRefusal, isRefusal, StackitError } from "./errors.js";
import { DOOMED_LABEL, doomedMarks, isDoomed, MACHINE_LABEL } from "./ownership.js";
import { volumePart } from "./parts.js";

const TIMEOUT_MS = 10 * MINUTE;
const DELETABLE = /^(AVAILABLE|ERROR(?!_DELETING).*)$/;

/**
 * Why we expect a boot volume to be deleted.
 * - `marked`: this call has labelled it for deletion.
 * - `leftover`: an earlier call has labelled it.
 * - `unmarked`: this call has seen its server deleted but could not label it, so no later call can find it.
 * - `existing`: it is the user's own volume, and the class has asked STACKIT to delete it. The driver never does.
 */
export type Doom = "marked" | "leftover" | "unmarked" | "existing";

/**
 * Labels the boot volume for deletion. Keys that were set up for upstream may have no permissions on volumes, so a
 * rejection does not block the server's deletion.
 */
export async function markDoomed(context: MachineContext, server: Server, id: string): Promise<Doom> {
  const { connection, log, signal } = context;
  try {
    return (await connection.updateVolume(id, doomedMarks(context, server, id), signal)) ? "marked" : "unmarked";
  } catch (caught) {
    if (!isRefusal(caught)) throw caught;
    log.warn(`${caught.message}; if it outlives this call, nothing will find it`);
    return "unmarked";
  }
}

/** Removes the deletion label from a boot volume that must survive. An earlier, interrupted delete may have set it. */
export async function clearMark({ connection, signal }: MachineContext, id: string): Promise<void> {
  const volume = await connection.getVolume(id, signal).catch(ignoreRefusal);
  if (volume?.labels[DOOMED_LABEL]) await connection.updateVolume(id, { labels: { [DOOMED_LABEL]: null } }, signal);
}

export async function doomedVolumesOf(context: MachineContext): Promise<Volume[]> {
  const { connection, machine, signal } = context;
  const volumes = await connection.listVolumes(MACHINE_LABEL, machine.name, signal).catch(ignoreRefusal);
  return (volumes ?? []).filter((volume) => isDoomed(volume, context) && volume.name === machine.name);
}

/**
 * Whether an existing server has the volume. A volume can still refer to its server for a while after that is deleted.
 */
export async function isInUse({ connection, signal }: ClassContext, { serverId }: Volume): Promise<boolean> {
  return Boolean(serverId && (await connection.getServer(serverId, signal)));
}

export const IN_USE = "another server has it";

/**
 * Waits until the volume is gone, deleting it if necessary, or returns the reason why it stays. Each poll checks again
 * whether the volume may be deleted.
 */
export async function removeVolume(context: MachineContext, id: string, doom: Doom): Promise<Part> {
  const { connection, clock, signal } = context;
  let seen: Volume | undefined;
  let deletableSince: number | undefined;
  let refusal: string | undefined;

  async function whyItStays(volume: Volume): Promise<string | undefined> {
    if (volume.status === "DELETING") return undefined;
    if (volume.status === "ERROR_DELETING") return "STACKIT could not delete it";
    if (["marked", "leftover"].includes(doom) && !isDoomed(volume, context)) return "it has been renamed or relabelled";
    if (await isInUse(context, volume)) return IN_USE;
    if (!DELETABLE.test(volume.status)) return undefined;
    deletableSince ??= clock.now();
    if (doom !== "existing") refusal = await askToDelete();
    // STACKIT also rejects the request when its own deletion has just begun, so keep trying for a while.
    if (clock.now() - deletableSince < LATE_WRITE_MS) return undefined;
    return refusal ?? "STACKIT was asked to delete it, and has kept it";
  }

  async function askToDelete(): Promise<string | undefined> {
    try {
      await connection.delete("volume", id, signal);
      return undefined;
    } catch (caught) {
      if (isRefusal(caught) || (caught instanceof StackitError && caught.status === 409)) return caught.message;
      throw caught;
    }
  }

  async function read(): Promise<{ isGone: boolean; stays?: string | undefined }> {
    const volume = await connection.getVolume(id, signal);
    seen = volume ?? seen;
    return volume ? { isGone: false, stays: await whyItStays(volume) } : { isGone: true };
  }

  const wait = { what: `boot volume ${id} to go`, pace: connection.pace.volumeRemoval, timeoutMs: TIMEOUT_MS, read };
  const { stays } = await waitFor(context, { ...wait, isDone: (now) => now.isGone || Boolean(now.stays) }).catch(
    (caught) => {
      // A volume that this call has labelled fails the call, and gets a second wait in the next one. Any other timeout
      // must not block the Machine's deletion.
      if (caught instanceof WaitTimeout && doom !== "marked") return { stays: DriverError.from(caught).message };
      throw caught;
    },
  );
  return { ...volumePart(context, seen ?? { id }), stays };
}

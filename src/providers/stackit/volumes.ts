/** Which of a server's volumes go with it. A class's or a person's own volume does not. */
import { type DeletionReport, DriverError, waitFor } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import type { Server, Volume } from "./api/answers.js";
import type { MachineContext } from "./context.js";
import { StackitError } from "./errors.js";
import { volumePart } from "./parts.js";

const TIMEOUT_MS = 10 * MINUTE;

/** The volumes that STACKIT would delete with the server, other than its boot volume. */
export async function cascadingVolumes(
  { connection, signal }: MachineContext,
  { id, bootVolume, volumes }: Server,
  warnings: string[],
): Promise<string[]> {
  const others = (volumes ?? []).filter((one) => one !== bootVolume?.id);
  if (others.length === 0) return [];
  try {
    const attachments = await connection.listAttachments(id, signal);
    return others.filter((one) => attachments.some((each) => each.volumeId === one && each.deleteOnTermination));
  } catch (caught) {
    // Upstream's keys need no rights on volumes, and a volume cascades only if its owner has asked for that.
    if (!(caught instanceof StackitError && caught.refused)) throw caught;
    warnings.push(`${caught.message}; any that was attached with deleteOnTermination goes with the server`);
    return [];
  }
}

export async function spareVolumes(
  { connection, signal }: MachineContext,
  serverID: string,
  volumeIDs: string[],
): Promise<void> {
  for (const id of volumeIDs) {
    await connection.keepVolume(serverID, id, signal).catch((caught) => {
      throw DriverError.from(caught).adding("the server stays, since it would take that volume along");
    });
  }
}

/** STACKIT deletes a boot volume by itself once its server is gone. This waits for that, and steps in if it does not. */
export async function removeDoomedVolume(
  context: MachineContext,
  serverID: string,
  { parts, warnings }: Required<DeletionReport>,
): Promise<void> {
  const { connection, signal } = context;
  const id = connection.doomedVolumes.get(serverID)?.volumeID;
  if (!id) return;
  let seen: Volume | undefined;
  const isTaken = (volume: Volume): boolean => Boolean(volume.serverId) && volume.serverId !== serverID;
  const read = async (): Promise<Volume | undefined> => {
    const volume = await connection.getVolume(id, signal);
    seen = volume ?? seen;
    if (volume && !isTaken(volume) && ["AVAILABLE", "ERROR"].includes(volume.status)) {
      await connection.delete("volume", volume.id, signal);
    }
    return volume;
  };
  const hasFailed = (now: Volume | undefined): boolean =>
    now !== undefined && (now.status === "ERROR_DELETING" || isTaken(now));
  const wait = { what: `boot volume ${id} to go`, timeoutMs: TIMEOUT_MS, read, hasFailed };
  const stays = await waitFor(context, { ...wait, isDone: (now) => !now }).then(
    (left) => left && (isTaken(left) ? "another server has it" : "STACKIT could not delete it"),
    (caught) => {
      const { code, message } = DriverError.from(caught);
      // Asking again would change neither, and upstream's keys need no rights on volumes.
      if (code === "DeadlineExceeded" || (caught instanceof StackitError && caught.refused)) return message;
      throw caught;
    },
  );
  if (seen || !stays) parts.push({ ...volumePart(context, seen ?? { id }), stays });
  else warnings.push(`boot volume ${id} may have outlived its server: ${stays}`);
  connection.doomedVolumes.delete(serverID);
}

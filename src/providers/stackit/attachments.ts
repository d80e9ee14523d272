/**
 * Protects attached volumes, such as those that a class names or a person added, from being deleted with the server.
 */
import { DriverError } from "../../kit/index.js";
import type { Server } from "./api/answers.js";
import type { MachineContext } from "./context.js";
import { isRefusal } from "./errors.js";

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
    // Only warn if the read is rejected. Keys that were set up for upstream may have no permissions on volumes, and a
    // volume is deleted with its server only if its owner asked for that.
    if (!isRefusal(caught)) throw caught;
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

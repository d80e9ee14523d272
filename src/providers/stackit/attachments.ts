/** Which of a server's volumes go with it. A class's or a person's own volume does not. */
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
    // Upstream's keys need no rights on volumes, and a volume cascades only if its owner has asked for that.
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

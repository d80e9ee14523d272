/** Which of a server's volumes go with it. A class's or a person's own volume does not. */
import { DriverError } from "../../driver/errors.js";
import type { MachineCall, Part } from "../../driver/provider.js";
import { MINUTE } from "../../support/clock.js";
import { poll } from "../../support/poll.js";
import type { Server } from "./api/answers.js";
import { StackitError } from "./errors.js";
import type { Project } from "./project.js";

const TIMEOUT_MS = 10 * MINUTE;

/** The volumes that STACKIT would delete with the server, other than its boot volume. */
export async function cascadingVolumes(
  { iaas }: Project,
  { id, bootVolume, volumes }: Server,
  warnings: string[],
): Promise<string[]> {
  const others = (volumes ?? []).filter((one) => one !== bootVolume?.id);
  if (others.length === 0) return [];
  try {
    const attachments = await iaas.listAttachments(id);
    return others.filter((one) => attachments.some((each) => each.volumeId === one && each.deleteOnTermination));
  } catch (caught) {
    // Upstream's keys need no rights on volumes, and a volume cascades only if its owner has asked for that.
    if (!(caught instanceof StackitError && caught.refused)) throw caught;
    warnings.push(`${caught.message}; any that was attached with deleteOnTermination goes with the server`);
    return [];
  }
}

export async function spareVolumes({ iaas }: Project, serverID: string, volumeIDs: string[]): Promise<void> {
  for (const id of volumeIDs) {
    await iaas.keepVolume(serverID, id).catch((caught) => {
      throw DriverError.from(caught).adding("the server stays, since it would take that volume along");
    });
  }
}

/** STACKIT deletes a boot volume by itself once its server is gone. This waits for that, and steps in if it does not. */
export async function removeBootVolume(
  { clock, iaas }: Project,
  { signal }: MachineCall,
  { serverID, id }: { serverID: string; id: string },
  warnings: string[],
): Promise<Part[]> {
  let seen = false;
  try {
    await poll({ clock, signal, timeoutMs: TIMEOUT_MS, what: `boot volume ${id} to go` }, async () => {
      const volume = await iaas.getVolume(id);
      if (!volume) return true;
      seen = true;
      if (volume.status === "ERROR_DELETING") throw new DriverError("Internal", "STACKIT could not delete it");
      if (volume.serverId && volume.serverId !== serverID) throw new DriverError("Internal", "another server has it");
      if (["AVAILABLE", "ERROR"].includes(volume.status)) await iaas.deleteVolume(id);
      return undefined;
    });
    return [{ kind: "volume", id }];
  } catch (caught) {
    const { code, message } = DriverError.from(caught);
    const refused = caught instanceof StackitError && caught.refused;
    // Asking again would change none of these, and upstream's keys need no rights on volumes.
    if (!refused && code !== "Internal" && code !== "DeadlineExceeded") throw caught;
    if (seen) return [{ kind: "volume", id, stays: message }];
    warnings.push(`boot volume ${id} may have outlived its server: ${message}`);
    return [];
  }
}

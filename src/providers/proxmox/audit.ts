/** Adds what `audit` shows beyond ListMachines: the age of each ISO, and the commands to inspect a VM. */
import type { Audit, AuditedPart, Listing } from "../../kit/index.js";
import { SECOND } from "../../support/clock.js";
import type { ClassContext } from "./context.js";
import { isoPlaces } from "./isos.js";

/**
 * No VM gets a command to destroy it. If the orphan collector leaves a VM, it is protected, locked or has somebody's
 * disk.
 */
export async function audit({ connection, basics, signal }: ClassContext, listing: Listing): Promise<Audit> {
  const cluster = await connection.cluster(signal);
  const files = await Promise.all(isoPlaces(basics, cluster).map((place) => connection.isos(place, signal)));
  const uploads = new Map(files.flat().map(({ volid, ctime }) => [volid, ctime && ctime * SECOND]));
  const parts = listing.parts.map((part): AuditedPart => {
    const guest = part.kind === "vm" && cluster.guests.get(Number(part.id));
    if (!guest) return { ...part, createdAt: uploads.get(part.id) };
    return { ...part, inspect: [["pvesh", "get", `/nodes/${guest.node}/qemu/${guest.vmid}/config`]] };
  });
  return { parts };
}

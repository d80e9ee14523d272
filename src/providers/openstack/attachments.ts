/** The volumes that are attached to a server, and which of them Nova would delete with it. */
import { DriverError } from "../../kit/index.js";
import type { Volume } from "./api/cinder.js";
import type { Server } from "./api/nova.js";
import type { MachineContext } from "./context.js";

type Attached = Server["os-extended-volumes:volumes_attached"][number];

export function attachedTo(server: Server): Attached[] {
  return server["os-extended-volumes:volumes_attached"];
}

/** Reads each by its ID, and leaves out those that are gone. */
export async function volumesOf({ connection, signal }: MachineContext, wanted: { id: string }[]): Promise<Volume[]> {
  const volumes = await Promise.all(wanted.map(({ id }) => connection.cinder.volume(id, signal)));
  return volumes.filter((volume) => volume !== undefined);
}

export function cascades(servers: Server[], { id }: Volume): boolean {
  return servers.flatMap(attachedTo).some((one) => one.id === id && one.delete_on_termination);
}

/** It is the first disk, or is not attached yet, as while its server is being built. */
export function isRoot({ attachments }: Volume): boolean {
  return attachments.every(({ device }) => !device || /^\/dev\/(s|v|xv|h)da$/.test(device));
}

/** Nova gives the root volume that it makes no name. If it has one, somebody wants to keep it. */
export function isNovasRoot(volume: Volume): boolean {
  return !volume.name && isRoot(volume);
}

/** Sees to it that only Nova's own root volume goes with the server. `known` spares the reads. */
export async function spareVolumes(context: MachineContext, server: Server, known?: Volume[]): Promise<void> {
  const volumes =
    known ??
    (await volumesOf(
      context,
      attachedTo(server).filter((one) => one.delete_on_termination),
    ));
  for (const { id } of volumes.filter((volume) => cascades([server], volume) && !isNovasRoot(volume))) {
    await context.connection.nova.keepVolume(server.id, id, context.signal).catch((caught) => {
      throw DriverError.from(caught).adding("the server stays until that volume is detached");
    });
  }
}

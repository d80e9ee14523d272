/** Deletes the port or volume that is kept for a waiting Machine, to free quota for another class. */
import { DriverError, type Part, warnOfRemains } from "../../kit/index.js";
import type { MachineContext } from "./context.js";
import { isOwnVolume, isUnusedPort } from "./ownership.js";
import { removePort } from "./ports.js";
import { isUnused } from "./proof.js";
import { takeSurvey } from "./survey.js";
import { awaitQuota, tryToRemoveVolume } from "./volumes.js";

/**
 * Returns the resources that it deleted, and deletes nothing while the Machine has a server. It throws only if it has
 * deleted nothing yet, so that an error does not hide a deletion from the caller.
 */
export async function releaseKept(context: MachineContext, parts: readonly Part[]): Promise<Part[]> {
  const wants = (kind: string): boolean => parts.some((part) => part.kind === kind);
  const isWanted = ({ id }: { id: string }): boolean => parts.some((part) => part.id === id);
  const { servers, ports, volumes } = await takeSurvey(context, { ports: wants("port"), volumes: wants("volume") });
  if (servers.length > 0) return [];

  const gone: Part[] = [];
  try {
    // Delete volumes first. If a server appears late and takes one, the call aborts before it deletes that server's
    // port.
    for (const { id } of volumes.filter(isWanted)) gone.push(...(await releaseVolume(context, id)));
    for (const { id } of ports.filter(isWanted)) gone.push(...(await releasePort(context, id)));
  } catch (caught) {
    if (gone.length === 0 || context.signal.aborted) throw caught;
    context.log.warn({ code: DriverError.from(caught).code }, "only some of what was kept could be released");
  }
  return gone;
}

/** If Cinder refuses to delete the volume, it is not marked as doomed, because its Machine can still boot from it. */
async function releaseVolume(context: MachineContext, id: string): Promise<Part[]> {
  const volume = await context.connection.cinder.volume(id, context.signal);
  if (!volume || !isOwnVolume(context, volume)) return [];
  const { part } = await tryToRemoveVolume(context, volume, isUnused);
  warnOfRemains(context.log, { parts: [part] });
  if (part.stays) return [];
  await awaitQuota(context);
  return [part];
}

async function releasePort(context: MachineContext, id: string): Promise<Part[]> {
  const port = await context.connection.neutron.port(id, context.signal);
  const mayGo = port?.name === context.machine.name && isUnusedPort(context.basics, port);
  return mayGo ? [await removePort(context, port)] : [];
}

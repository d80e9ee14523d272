/** Gives back what a waiting Machine keeps, for a class that needs the quota. */
import { DriverError, type Part, warnOfRemains } from "../../kit/index.js";
import type { MachineContext } from "./context.js";
import { isOwnVolume, isUnusedPort } from "./ownership.js";
import { removePort } from "./ports.js";
import { isUnused } from "./proof.js";
import { takeSurvey } from "./survey.js";
import { awaitQuota, tryToRemoveVolume } from "./volumes.js";

/** Nothing goes while the Machine has a server. A failure is thrown only if nothing went, so that none hides a part that did. */
export async function releaseKept(context: MachineContext, parts: readonly Part[]): Promise<Part[]> {
  const wants = (kind: string): boolean => parts.some((part) => part.kind === kind);
  const isWanted = ({ id }: { id: string }): boolean => parts.some((part) => part.id === id);
  const { servers, ports, volumes } = await takeSurvey(context, { ports: wants("port"), volumes: wants("volume") });
  if (servers.length > 0) return [];

  const gone: Part[] = [];
  try {
    // Volumes first: one that a late server takes meanwhile ends the call before that server loses its port.
    for (const { id } of volumes.filter(isWanted)) gone.push(...(await releaseVolume(context, id)));
    for (const { id } of ports.filter(isWanted)) gone.push(...(await releasePort(context, id)));
  } catch (caught) {
    if (gone.length === 0 || context.signal.aborted) throw caught;
    context.log.warn({ code: DriverError.from(caught).code }, "only some of what was kept could be released");
  }
  return gone;
}

/** One that Cinder refuses to delete is not doomed, since its Machine can still boot from it. */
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

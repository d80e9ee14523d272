import { type DeletionReport, DriverError, type Part, waitFor } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/answers.js";
import { cascadingVolumes, spareVolumes } from "./attachments.js";
import { clearMark, type Doom, doomedVolumesOf, IN_USE, isInUse, markDoomed, removeVolume } from "./boot-volumes.js";
import type { MachineContext } from "./context.js";
import { isRefusal } from "./errors.js";
import { hasNamesake, serversToDelete, UNSEEN_MS } from "./find.js";
import { leftoverID } from "./ownership.js";
import { serverPart, volumePart } from "./parts.js";
import { bootsFromExisting, deletesBootVolume } from "./spec.js";

const TIMEOUT_MS = 10 * MINUTE;

type Report = Required<DeletionReport>;

export async function deleteMachine(context: MachineContext): Promise<DeletionReport> {
  const report: Report = { parts: [], warnings: [] };
  const servers = await findServers(context);
  if (!servers) return report;
  await allDone(servers.map((server) => removeServer(context, server, sparesBoot(context), report)));
  const left = unreported(await doomedVolumesOf(context), report.parts);
  await allDone(left.map(({ id }) => reportRemoval(context, id, "leftover", report)));
  return report;
}

export async function previewDeletion(context: MachineContext): Promise<DeletionReport> {
  const servers = await findServers(context);
  if (!servers) return { parts: [] };
  const parts = servers.flatMap((server) => {
    const id = sparesBoot(context) ? undefined : cascadingBootVolume(server);
    return [serverPart(context, server), ...(id ? [volumePart(context, { id })] : [])];
  });
  for (const volume of unreported(await doomedVolumesOf(context), parts)) {
    parts.push({ ...volumePart(context, volume), stays: (await isInUse(context, volume)) ? IN_USE : undefined });
  }
  return { parts };
}

/**
 * Returns the servers to delete. Returns undefined if the call has a leftover's ID but that name has a server again,
 * which means that the orphan collector's list is stale.
 */
async function findServers(context: MachineContext): Promise<Server[] | undefined> {
  const { connection, machine } = context;
  if (machine.providerID !== leftoverID(connection.projectID, machine.name)) return serversToDelete(context);
  return (await hasNamesake(context)) ? undefined : [];
}

/**
 * Deletes the server, and waits until it and its boot volume are gone. The caller must have checked that it is ours.
 */
export async function removeServer(
  context: MachineContext,
  server: Server,
  spareBoot: boolean,
  report: Report = { parts: [], warnings: [] },
): Promise<DeletionReport> {
  const { connection, basics, machineClass, signal } = context;
  const { id } = server;
  let boot: { id: string; doom: Doom } | undefined;
  async function markBootVolume(current: Server | undefined): Promise<Server | undefined> {
    const volumeID = current && cascadingBootVolume(current);
    if (volumeID && !spareBoot && !boot) {
      boot = {
        id: volumeID,
        doom: bootsFromExisting(basics) ? "existing" : await markDoomed(context, server, volumeID),
      };
    }
    return current;
  }
  if (server.status !== "DELETING") {
    // A server that is being built may not show its boot volume yet.
    const bootID = server.bootVolume?.id ?? basics.bootVolume?.source?.id;
    const own = spareBoot && server.bootVolume?.deleteOnTermination && bootID ? [bootID] : [];
    await spareVolumes(context, id, [...own, ...(await cascadingVolumes(context, server, report.warnings))]);
  }
  await markBootVolume(server);
  if (server.bootVolume?.id && (!boot || boot.doom === "existing")) await clearMark(context, server.bootVolume.id);
  await requestDeletion(context, server);
  const left = await waitFor<Server | undefined>(context, {
    what: `server ${id} to go`,
    pace: connection.pace.removal,
    timeoutMs: TIMEOUT_MS,
    before: server,
    // A server that was still being built can get its volume even now.
    read: async () => markBootVolume(await connection.watchServer(machineClass.name, id, signal)),
    isDone: (now) => !now,
    hasFailed: (now) => now?.status === "ERROR",
  });
  if (left)
    throw new DriverError("Internal", `could not delete server ${id}: ${left.errorMessage || "it is in ERROR"}`);
  report.parts.push(serverPart(context, server));
  if (boot) await reportRemoval(context, boot.id, boot.doom, report);
  return report;
}

/**
 * Requests the deletion. A new server can be in the list while its ID still gets a 404, so this retries for a while.
 */
async function requestDeletion(context: MachineContext, { id, status, launchedAt }: Server): Promise<void> {
  const { connection, clock, signal } = context;
  const unseenUntil = launchedAt || status === "DELETING" ? 0 : clock.now() + UNSEEN_MS;
  await waitFor(context, {
    what: `STACKIT to take the deletion of server ${id}`,
    read: () => connection.delete("server", id, signal),
    isDone: (wasFound) => wasFound || clock.now() >= unseenUntil,
  });
}

async function reportRemoval(context: MachineContext, id: string, doom: Doom, report: Report): Promise<void> {
  try {
    report.parts.push(await removeVolume(context, id, doom));
  } catch (caught) {
    // Only warn about a rejection. A retry would not help, and keys set up for upstream may have no permissions on
    // volumes.
    if (!isRefusal(caught)) throw caught;
    report.warnings.push(`boot volume ${id} may have outlived its server: ${caught.message}`);
  }
}

function unreported<T extends { id: string }>(volumes: T[], parts: Part[]): T[] {
  return volumes.filter(({ id }) => parts.every((part) => part.id !== id));
}

/**
 * Whether an existing boot volume must be protected. Upstream and format version 1 created servers that delete such a
 * volume with them, unless the class forbade it.
 */
function sparesBoot({ basics }: MachineContext): boolean {
  return bootsFromExisting(basics) && !deletesBootVolume(basics);
}

function cascadingBootVolume({ bootVolume }: Server): string | undefined {
  return (bootVolume?.deleteOnTermination && bootVolume.id) || undefined;
}

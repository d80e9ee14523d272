import { type DeletionReport, DriverError, machineKey, waitFor } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/answers.js";
import type { MachineContext } from "./context.js";
import { serversOfMachine } from "./find.js";
import { serverPart, volumePart } from "./parts.js";
import { bootsFromExisting, deletesBootVolume } from "./spec.js";
import { cascadingVolumes, removeDoomedVolume, spareVolumes } from "./volumes.js";

const TIMEOUT_MS = 10 * MINUTE;

export async function deleteMachine(context: MachineContext): Promise<DeletionReport> {
  const { connection, machine, signal } = context;
  const report: Required<DeletionReport> = { parts: [], warnings: [] };
  const servers = await serversOfMachine(context);
  await allDone(servers.map((server) => removeServer(context, server, sparesBoot(context), report)));
  for (const [serverID, doomed] of connection.doomedVolumes) {
    if (doomed.machine !== machineKey(machine) || (await connection.getServer(serverID, signal))) continue;
    await removeDoomedVolume(context, serverID, report);
  }
  return report;
}

export async function previewDeletion(context: MachineContext): Promise<DeletionReport> {
  const parts = (await serversOfMachine(context)).flatMap((server) => {
    const id = sparesBoot(context) ? undefined : cascadingBootVolume(server);
    return [serverPart(context, server), ...(id ? [volumePart(context, { id })] : [])];
  });
  return { parts };
}

/** Returns when the server and the boot volume that goes with it are gone. The caller has proved that it is ours. */
export async function removeServer(
  context: MachineContext,
  server: Server,
  spareBoot: boolean,
  report: Required<DeletionReport> = { parts: [], warnings: [] },
): Promise<DeletionReport> {
  const { connection, basics, machine, machineClass, signal } = context;
  const { id } = server;
  function noteBootVolume(current: Server | undefined): Server | undefined {
    const volumeID = current && cascadingBootVolume(current);
    if (volumeID && !spareBoot) connection.doomedVolumes.set(id, { machine: machineKey(machine), volumeID });
    return current;
  }
  if (server.status !== "DELETING") {
    // A server that is being built may not show its boot volume yet.
    const bootID = server.bootVolume?.id ?? basics.bootVolume?.source?.id;
    const boot = spareBoot && server.bootVolume?.deleteOnTermination && bootID ? [bootID] : [];
    await spareVolumes(context, id, [...boot, ...(await cascadingVolumes(context, server, report.warnings))]);
  }
  noteBootVolume(server);
  await connection.delete("server", id, signal);
  const left = await waitFor<Server | undefined>(context, {
    what: `server ${id} to go`,
    pace: connection.pace.removal,
    timeoutMs: TIMEOUT_MS,
    before: server,
    // A server that was still being built can get its volume even now.
    read: async () => noteBootVolume(await connection.watchServer(machineClass.name, id, signal)),
    isDone: (now) => !now,
    hasFailed: (now) => now?.status === "ERROR",
  });
  if (left)
    throw new DriverError("Internal", `could not delete server ${id}: ${left.errorMessage || "it is in ERROR"}`);
  report.parts.push(serverPart(context, server));
  await removeDoomedVolume(context, id, report);
  return report;
}

/** Upstream and format version 1 asked STACKIT to delete an existing boot volume, unless the class forbade it. */
function sparesBoot({ basics }: MachineContext): boolean {
  return bootsFromExisting(basics) && !deletesBootVolume(basics);
}

function cascadingBootVolume({ bootVolume }: Server): string | undefined {
  return (bootVolume?.deleteOnTermination && bootVolume.id) || undefined;
}

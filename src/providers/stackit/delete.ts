import type { Deletion, DeletionReport, MachineCall } from "../../driver/provider.js";
import { MINUTE } from "../../support/clock.js";
import { poll } from "../../support/poll.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/answers.js";
import { type Project, serversOfMachine } from "./project.js";
import { bootsFromExisting, deletesBootVolume } from "./spec.js";
import { cascadingVolumes, removeBootVolume, spareVolumes } from "./volumes.js";

const TIMEOUT_MS = 10 * MINUTE;

export async function deleteMachine(project: Project, call: MachineCall): Promise<Deletion> {
  const servers = await serversOfMachine(project, call);
  const reports = await allDone(servers.map((server) => removeServer(project, call, server, sparesBoot(project))));
  for (const [serverID, { machine }] of project.doomedVolumes) {
    if (machine !== machineKey(project, call) || (await project.iaas.getServer(serverID))) continue;
    reports.push(await removeDoomedVolume(project, call, serverID));
  }
  return {
    freedCapacity: servers.some(({ status }) => status !== "ERROR"),
    parts: reports.flatMap(({ parts }) => parts),
    warnings: reports.flatMap(({ warnings = [] }) => warnings),
  };
}

export async function previewDeletion(project: Project, call: MachineCall): Promise<DeletionReport> {
  const parts = (await serversOfMachine(project, call)).flatMap((server) => {
    const id = sparesBoot(project) ? undefined : cascadingBootVolume(server);
    return [{ kind: "server", id: server.id }, ...(id ? [{ kind: "volume", id }] : [])];
  });
  return { parts };
}

/** Returns when the server and the boot volume that goes with it are gone. The caller has proved that it is ours. */
export async function removeServer(
  project: Project,
  call: MachineCall,
  server: Server,
  spareBoot: boolean,
): Promise<DeletionReport> {
  const { clock, iaas, paces, doomedVolumes } = project;
  const noteBootVolume = (current: Server): void => {
    const volumeID = cascadingBootVolume(current);
    if (volumeID && !spareBoot) doomedVolumes.set(server.id, { machine: machineKey(project, call), volumeID });
  };
  const warnings: string[] = [];
  if (server.status !== "DELETING") {
    // A server that is being built may not show its boot volume yet.
    const bootID = server.bootVolume?.id ?? project.place.bootVolume?.source?.id;
    const boot = spareBoot && server.bootVolume?.deleteOnTermination && bootID ? [bootID] : [];
    await spareVolumes(project, server.id, [...boot, ...(await cascadingVolumes(project, server, warnings))]);
  }
  noteBootVolume(server);
  call.progress(`deleting server ${server.id}`);
  await iaas.deleteServer(server.id);
  const what = `server ${server.id} to go`;
  await poll({ clock, signal: call.signal, timeoutMs: TIMEOUT_MS, what, pace: paces.removal }, async () => {
    const current = await project.watch(server.id);
    // A server that was still being built can get its volume even now.
    if (current) noteBootVolume(current);
    return current ? undefined : true;
  });
  const volume = await removeDoomedVolume(project, call, server.id);
  return { parts: [{ kind: "server", id: server.id }, ...volume.parts], warnings: [...warnings, ...volume.warnings] };
}

/** Upstream and format version 1 asked STACKIT to delete an existing boot volume, unless the class forbade it. */
function sparesBoot({ place }: Project): boolean {
  return bootsFromExisting(place) && !deletesBootVolume(place);
}

function cascadingBootVolume({ bootVolume }: Server): string | undefined {
  return (bootVolume?.deleteOnTermination && bootVolume.id) || undefined;
}

async function removeDoomedVolume(
  project: Project,
  call: MachineCall,
  serverID: string,
): Promise<Required<DeletionReport>> {
  const id = project.doomedVolumes.get(serverID)?.volumeID;
  const warnings: string[] = [];
  const parts = id ? await removeBootVolume(project, call, { serverID, id }, warnings) : [];
  project.doomedVolumes.delete(serverID);
  return { parts, warnings };
}

function machineKey({ iaas, place }: Project, { machine }: MachineCall): string {
  return `${iaas.projectID}/${place.region}/${machine.namespace}/${machine.name}`;
}

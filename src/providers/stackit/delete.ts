import { DriverError } from "../../driver/errors.js";
import type { Deletion, MachineCall } from "../../driver/provider.js";
import { MINUTE } from "../../support/clock.js";
import { poll } from "../../support/poll.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/answers.js";
import { StackitError } from "./errors.js";
import { type Project, serversOfMachine } from "./project.js";

const TIMEOUT_MS = 10 * MINUTE;

export async function deleteMachine(project: Project, call: MachineCall): Promise<Deletion> {
  const servers = await serversOfMachine(project, call);
  await allDone(servers.map((server) => removeServer(project, call, server)));
  for (const [serverID, { machine }] of project.doomedVolumes) {
    if (machine !== machineKey(project, call) || (await project.iaas.getServer(serverID))) continue;
    await removeBootVolume(project, call, serverID);
  }
  return { freedCapacity: servers.some(({ status }) => status !== "ERROR") };
}

/** Returns when the server and the boot volume that goes with it are gone. The caller has proved that it is ours. */
export async function removeServer(project: Project, call: MachineCall, server: Server): Promise<void> {
  const { clock, iaas, paces, doomedVolumes } = project;
  const noteBootVolume = ({ id, bootVolume }: Server): void => {
    if (!bootVolume?.id || !bootVolume.deleteOnTermination) return;
    doomedVolumes.set(id, { machine: machineKey(project, call), volumeID: bootVolume.id });
  };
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
  await removeBootVolume(project, call, server.id);
}

/** STACKIT deletes the volume by itself. This waits for that, and steps in if it does not happen. */
async function removeBootVolume(project: Project, call: MachineCall, serverID: string): Promise<void> {
  const { clock, iaas, doomedVolumes } = project;
  const id = doomedVolumes.get(serverID)?.volumeID;
  if (!id) return;
  try {
    await poll({ clock, signal: call.signal, timeoutMs: TIMEOUT_MS, what: `boot volume ${id} to go` }, async () => {
      const volume = await iaas.getVolume(id);
      if (!volume) return true;
      if (volume.status === "ERROR_DELETING") throw new DriverError("Internal", "STACKIT could not delete it");
      if (volume.serverId && volume.serverId !== serverID) throw new DriverError("Internal", "another server has it");
      if (["AVAILABLE", "ERROR"].includes(volume.status)) await iaas.deleteVolume(id);
      return undefined;
    });
  } catch (caught) {
    const { code, message } = DriverError.from(caught);
    const refused = caught instanceof StackitError && caught.refused;
    // Asking again would change none of these, and upstream's keys need no rights on volumes.
    if (!refused && code !== "Internal" && code !== "DeadlineExceeded") throw caught;
    call.log.warn({ volume: id }, `boot volume ${id} may have outlived its server: ${message}`);
  }
  doomedVolumes.delete(serverID);
}

function machineKey({ iaas, place }: Project, { machine }: MachineCall): string {
  return `${iaas.projectID}/${place.region}/${machine.namespace}/${machine.name}`;
}

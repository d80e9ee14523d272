import { DriverError } from "../../driver/errors.js";
import type { Deletion, MachineCall } from "../../driver/provider.js";
import { MINUTE } from "../../support/clock.js";
import { poll } from "../../support/poll.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/answers.js";
import { type Project, serversOfMachine } from "./project.js";

const TIMEOUT_MS = 10 * MINUTE;

export async function deleteMachine(project: Project, call: MachineCall): Promise<Deletion> {
  const servers = await serversOfMachine(project, call);
  await allDone(servers.map((server) => removeServer(project, call, server)));
  return { freedCapacity: servers.some(({ status }) => status !== "ERROR") };
}

/** Returns when the server and the boot volume that goes with it are gone. The caller has proved that it is ours. */
export async function removeServer(project: Project, call: MachineCall, server: Server): Promise<void> {
  const { clock, iaas, paces } = project;
  let { bootVolume } = server;
  call.progress(`deleting server ${server.id}`);
  await iaas.deleteServer(server.id);
  const what = `server ${server.id} to go`;
  await poll({ clock, signal: call.signal, timeoutMs: TIMEOUT_MS, what, pace: paces.removal }, async () => {
    const current = await project.watch(server.id);
    // A server that was still being built can get its volume even now.
    if (current?.bootVolume?.id) bootVolume = current.bootVolume;
    return current ? undefined : true;
  });
  if (bootVolume?.id && bootVolume.deleteOnTermination) await removeBootVolume(project, call, bootVolume.id);
}

/** STACKIT deletes the volume by itself. Once the server is gone, only this call knows its ID, so it makes sure. */
async function removeBootVolume({ clock, iaas }: Project, call: MachineCall, id: string): Promise<void> {
  try {
    await poll({ clock, signal: call.signal, timeoutMs: TIMEOUT_MS, what: `boot volume ${id} to go` }, async () => {
      const volume = await iaas.getVolume(id);
      if (!volume) return true;
      if (volume.status === "ERROR_DELETING") throw new DriverError("Internal", "STACKIT could not delete it");
      if (!volume.serverId && ["AVAILABLE", "ERROR"].includes(volume.status)) await iaas.deleteVolume(id);
      return undefined;
    });
  } catch (caught) {
    // A second call would find no server and succeed, so failing this one would only hide the ID.
    const reason = DriverError.from(caught).message;
    call.log.warn({ volume: id }, `boot volume ${id} may have outlived its server: ${reason}`);
    call.signal.throwIfAborted();
  }
}

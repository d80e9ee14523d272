import type { MachineInfo, MachineStatus } from "../../kit/index.js";
import type { Server } from "./api/nova.js";
import type { MachineContext } from "./context.js";
import { serverProviderID, targetOf } from "./ownership.js";
import { closedPorts } from "./pod-traffic.js";
import { isRunning, ownServers, serverByID } from "./servers.js";

/** If several servers have the Machine's name, this reports the oldest fully provisioned one, as a create would. */
export async function getMachineStatus(context: MachineContext): Promise<MachineStatus> {
  await context.connection.wave.awaitPoll(context.machine.name, context.signal);
  let status: MachineStatus = { state: "absent" };
  for (const server of await candidates(context)) {
    const reason = await whyUnfinished(context, server);
    if (!reason) return { state: "finished", ...machineInfo(context, server) };
    status = { state: "unfinished", reason };
  }
  return status;
}

export function machineInfo({ basics, machine: { name } }: MachineContext, server: Server): MachineInfo {
  const addresses = Object.values(server.addresses).flatMap((ofNetwork) =>
    ofNetwork.map(({ addr }) => ({ type: "InternalIP", address: addr })),
  );
  return { providerID: serverProviderID(basics.region, server.id), nodeName: name, addresses };
}

async function candidates(context: MachineContext): Promise<Server[]> {
  const { serverID } = targetOf(context);
  if (!serverID) return ownServers(context);
  const server = await serverByID(context, serverID);
  return server ? [server] : [];
}

async function whyUnfinished(context: MachineContext, server: Server): Promise<string | undefined> {
  const { id, status, "OS-EXT-STS:task_state": task } = server;
  if (!isRunning(server)) return `server ${id} is ${status}${task ? ` (${task})` : ""}`;
  // ACTIVE does not prove that a port is plugged in, and neither do the server's addresses.
  const ports = await context.connection.neutron.portsOf(id, context.signal);
  if (ports.length === 0) return `server ${id} has no port`;
  const [closed] = await closedPorts(context, ports);
  return closed && `port ${closed[0].id} does not allow ${closed[1].join(", ")}`;
}

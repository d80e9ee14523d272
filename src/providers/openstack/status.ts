import type { MachineInfo, MachineStatus } from "../../driver/provider.js";
import type { Server } from "./api/nova.js";
import { serverProviderID } from "./ownership.js";
import { closedPorts } from "./pod-traffic.js";
import type { MachineScope } from "./scope.js";
import { isRunning, ownServers, serverByID } from "./servers.js";

/** Of several servers with the Machine's name, the oldest finished one counts, as it does for a create. */
export async function getMachineStatus(scope: MachineScope): Promise<MachineStatus> {
  let status: MachineStatus = { state: "absent" };
  for (const server of await candidates(scope)) {
    const reason = await whyUnfinished(scope, server);
    if (!reason) return { state: "finished", ...machineInfo(scope, server) };
    status = { state: "unfinished", reason };
  }
  return status;
}

export function machineInfo({ cloud, name }: MachineScope, server: Server): MachineInfo {
  const addresses = Object.values(server.addresses).flatMap((ofNetwork) =>
    ofNetwork.map(({ addr }) => ({ type: "InternalIP", address: addr })),
  );
  return { providerID: serverProviderID(cloud.region, server.id), nodeName: name, addresses };
}

async function candidates(scope: MachineScope): Promise<Server[]> {
  const { serverID } = scope.target;
  if (!serverID) return ownServers(scope);
  const server = await serverByID(scope, serverID);
  return server ? [server] : [];
}

async function whyUnfinished(scope: MachineScope, server: Server): Promise<string | undefined> {
  const { id, status, "OS-EXT-STS:task_state": task } = server;
  if (!isRunning(server)) return `server ${id} is ${status}${task ? ` (${task})` : ""}`;
  // ACTIVE does not prove that a port is plugged in, and neither do the server's addresses.
  const ports = await scope.cloud.neutron.portsOf(id, scope.signal);
  if (ports.length === 0) return `server ${id} has no port`;
  const [closed] = await closedPorts(scope, ports);
  return closed && `port ${closed[0].id} does not allow ${closed[1].join(", ")}`;
}

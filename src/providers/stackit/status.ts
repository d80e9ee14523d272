import type { MachineStatus } from "../../kit/index.js";
import type { MachineContext } from "./context.js";
import { serversOfMachine } from "./find.js";
import { blockedAddresses, machineInfo } from "./nics.js";
import { isRunning } from "./parts.js";

export async function getMachineStatus(context: MachineContext): Promise<MachineStatus> {
  const { connection, basics, signal } = context;
  const [server] = await serversOfMachine(context);
  if (!server) return { state: "absent" };
  if (!isRunning(server)) return { state: "unfinished", reason: `server ${server.id} is ${server.status}` };

  const nics = await connection.listNics(server.id, signal);
  if (nics.length === 0) return { state: "unfinished", reason: `server ${server.id} has no NIC` };
  const closed = nics.find((nic) => blockedAddresses(nic, basics).length > 0);
  if (closed) return { state: "unfinished", reason: `NIC ${closed.id} does not allow pod traffic` };
  return { state: "finished", ...machineInfo(context, server, nics) };
}

/** Finds a Machine's servers. */
import type { Server } from "./api/answers.js";
import type { MachineContext } from "./context.js";
import { belongsToClass, MACHINE_LABEL, requireOwned, serverIDIn } from "./ownership.js";

/** The class's servers under the Machine's name, running ones first, then the oldest. Names are not unique. */
export async function serversByName(context: MachineContext): Promise<Server[]> {
  const { connection, machine, signal } = context;
  const rank = ({ status, createdAt, id }: Server): string => `${status === "ACTIVE" ? 0 : 1} ${createdAt} ${id}`;
  return (await connection.listServers(MACHINE_LABEL, machine.name, signal))
    .filter((server) => server.name === machine.name && belongsToClass(server, context))
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

/** With a provider ID, only that server: the orphan collector passes a duplicate's ID under a live Machine's name. */
export async function serversOfMachine(context: MachineContext): Promise<Server[]> {
  const { connection, machine, signal } = context;
  if (!machine.providerID) return serversByName(context);
  const server = await connection.getServer(serverIDIn(machine.providerID, connection.projectID), signal);
  if (server) requireOwned(server, context);
  return server ? [server] : [];
}

/** Finds a Machine's servers. */
import { SECOND } from "../../support/clock.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/answers.js";
import type { MachineContext } from "./context.js";
import {
  belongsToClass,
  belongsToCluster,
  EARLY_LABELS,
  MACHINE_LABEL,
  requireOwned,
  serverIDIn,
} from "./ownership.js";
import { isRunning } from "./parts.js";

/**
 * How long a new server may answer 404. STACKIT's SDK waits 15 s for this in another service, which is not always
 * enough.
 */
export const UNSEEN_MS = 30 * SECOND;

/**
 * Returns the class's servers with the Machine's name, which is not unique. Running ones come first, and then the
 * oldest.
 */
export async function serversByName(context: MachineContext): Promise<Server[]> {
  const rank = (server: Server): string => `${isRunning(server) ? 0 : 1} ${server.createdAt} ${server.id}`;
  return (await namesakes(context, MACHINE_LABEL))
    .filter((server) => belongsToClass(server, context))
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

/**
 * With a provider ID, this returns only that server, as the orphan collector passes a duplicate's ID with a live
 * Machine's name.
 */
export async function serversOfMachine(context: MachineContext): Promise<Server[]> {
  const { connection, machine, signal } = context;
  if (!machine.providerID) return serversByName(context);
  const server = await connection.getServer(serverIDIn(machine.providerID, connection.projectID), signal);
  if (server) requireOwned(server, context);
  return server ? [server] : [];
}

/**
 * Like `serversOfMachine`, but a search by name also covers the labels of upstream's early versions. Those versions
 * gave a Machine its provider ID at once, so the extra list is worth it only for a delete.
 */
export async function serversToDelete(context: MachineContext): Promise<Server[]> {
  if (context.machine.providerID) return serversOfMachine(context);
  const found = await allDone([MACHINE_LABEL, EARLY_LABELS.machine].map((label) => namesakes(context, label)));
  return distinct(found.flat()).filter((server) => belongsToClass(server, context));
}

/** Whether any server of this cluster, in any class, has the Machine's name. */
export async function hasNamesake(context: MachineContext): Promise<boolean> {
  return (await namesakes(context, MACHINE_LABEL)).some((server) => belongsToCluster(server, context));
}

export function distinct(servers: Server[]): Server[] {
  return [...new Map(servers.map((server) => [server.id, server])).values()];
}

async function namesakes({ connection, machine, signal }: MachineContext, label: string): Promise<Server[]> {
  return (await connection.listServers(label, machine.name, signal)).filter(({ name }) => name === machine.name);
}

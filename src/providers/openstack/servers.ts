/** Finding, awaiting and removing a Machine's servers. */
import { DriverError, leftAlone, waitFor } from "../../kit/index.js";
import type { Volume } from "./api/cinder.js";
import type { Server } from "./api/nova.js";
import { spareVolumes } from "./attachments.js";
import type { MachineContext } from "./context.js";
import { KnownServers } from "./known-servers.js";
import { whyForeign } from "./ownership.js";

export function isRunning(server: Server): boolean {
  return ["ACTIVE", "MIGRATING"].includes(server.status) && !isBeingDeleted(server);
}

/**
 * Whether the server has failed without ever running a guest, so that its disks hold no data. If the cloud does not
 * report `launched_at` at all, that is not known, and the result is false.
 */
export function hasFailedToStart(server: Server): boolean {
  const isDead = ["ERROR", "SOFT_DELETED"].includes(server.status) || isBeingDeleted(server);
  return isDead && server["OS-SRV-USG:launched_at"] === null;
}

export function leftAsItIs(obstacle: string): DriverError {
  return new DriverError(
    "FailedPrecondition",
    `${obstacle}, and was left as it is: only its Machine's deletion removes it`,
  );
}

/** Returns the Machine's servers, oldest first. */
export async function ownServers(context: MachineContext): Promise<Server[]> {
  return new KnownServers(
    context,
    await context.connection.nova.serversNamed(context.machine.name, context.signal),
  ).owned();
}

/**
 * Reads a server through the list that concurrent calls share. If the list lacks it, only a read by ID proves it gone.
 */
async function observeServer(
  { connection, machine: { name }, signal }: MachineContext,
  id: string,
): Promise<Server | undefined> {
  const listed = await connection.nova.serversNamed(name, signal);
  return listed.find((server) => server.id === id) ?? connection.nova.server(id, signal);
}

/**
 * Returns the server that a provider ID names, or undefined if it is gone. Throws if it exists but is not this
 * Machine's, for example because it lost its ownership marks: it still runs, so it must not be reported as absent.
 */
export async function serverByID(context: MachineContext, id: string): Promise<Server | undefined> {
  const server = await observeServer(context, id);
  if (!server) return undefined;
  const { project } = await context.connection.login.token(context.signal);
  const why =
    server.tenant_id === project.id
      ? (whyForeign(context.basics, server) ??
        (server.name === context.machine.name ? undefined : `it is named "${server.name}"`))
      : `it lies outside the login's project, "${project.name}"`;
  if (!why) return server;
  throw leftAlone(`server ${id}`, context.machine.name, why);
}

/** Waits until the server has left BUILD, and returns it. Returns undefined if it has vanished. */
export function awaitBuild(context: MachineContext, id: string): Promise<Server | undefined> {
  return waitFor(context, {
    what: `server ${id} to start`,
    pace: context.connection.pace.server,
    read: () => observeServer(context, id),
    isDone: (server) => server?.status !== "BUILD",
  });
}

/**
 * Deletes the server, and waits until Nova says that it is gone. Only a root volume that Nova created is deleted with
 * it.
 */
export async function removeServer(context: MachineContext, server: Server, attached?: Volume[]): Promise<void> {
  const { connection, signal } = context;
  const { id } = server;
  if (!isBeingDeleted(server)) await spareVolumes(context, server, attached);
  if (server.status !== "SOFT_DELETED") await connection.nova.deleteServer(id, signal);

  // A server that never reached a host is gone as soon as Nova responds, so read it at once and skip the shared poll.
  const pace = server.status === "ERROR" ? undefined : connection.pace.serverDeletion;
  const awaitEnd = (before: Server, ...ends: string[]): Promise<Server | undefined> =>
    waitFor<Server | undefined>(context, {
      what: `server ${id} to go`,
      pace,
      before,
      read: () => (pace ? observeServer(context, id) : connection.nova.server(id, signal)),
      isDone: (now) => !now || ends.includes(now.status),
      hasFailed: (now) => now?.status === "ERROR" && !isBeingDeleted(now),
    });
  let left = await awaitEnd(server, "SOFT_DELETED");
  if (left?.status === "SOFT_DELETED") {
    await connection.nova.forceDeleteServer(id, signal);
    left = await awaitEnd(left);
  }
  if (left)
    throw new DriverError("Internal", `could not delete server ${id}: ${left.fault?.message ?? "it is in ERROR"}`);
}

export function isBeingDeleted(server: Server): boolean {
  return server["OS-EXT-STS:task_state"]?.endsWith("deleting") ?? false;
}

/** Finding, awaiting and removing a Machine's servers. */
import { DriverError } from "../../driver/errors.js";
import type { Server } from "./api/nova.js";
import { ownsServer } from "./ownership.js";
import { type MachineScope, waitFor } from "./scope.js";

export function isOwnServer({ marks, name }: MachineScope, server: Server): boolean {
  return server.name === name && ownsServer(marks, server);
}

export function isRunning(server: Server): boolean {
  return ["ACTIVE", "MIGRATING"].includes(server.status) && !isBeingDeleted(server);
}

/** It will never run, or never again. */
export function isDead(server: Server): boolean {
  return ["ERROR", "DELETED", "SOFT_DELETED"].includes(server.status) || isBeingDeleted(server);
}

export async function ownServers(scope: MachineScope): Promise<Server[]> {
  const named = await scope.cloud.nova.serversNamed(scope.name, scope.signal);
  return named.filter((server) => isOwnServer(scope, server));
}

/** By the list that concurrent calls share. Only a read by ID can say that the server is gone. */
export async function observeServer({ cloud, name, signal }: MachineScope, id: string): Promise<Server | undefined> {
  const listed = await cloud.nova.serversNamed(name, signal);
  return listed.find((server) => server.id === id) ?? cloud.nova.server(id, signal);
}

/** The server that a provider ID names. One that lost its marks still runs, so it is an error, and not absent. */
export async function serverByID(scope: MachineScope, id: string): Promise<Server | undefined> {
  const server = await observeServer(scope, id);
  if (!server || isOwnServer(scope, server)) return server;
  if (server.status === "DELETED") return undefined;
  const why = ownsServer(scope.marks, server) ? `it is named "${server.name}"` : "it lacks the cluster or role key";
  throw new DriverError("FailedPrecondition", `server ${id} was left alone, as it may not be ${scope.name}: ${why}`);
}

/** The server once it has left BUILD, or undefined if it vanished. */
export async function awaitBuild(scope: MachineScope, id: string): Promise<Server | undefined> {
  const { server } = await waitFor(scope, `server ${id} to start`, scope.cloud.pace.server, async () => {
    const current = await observeServer(scope, id);
    return current?.status === "BUILD" ? undefined : { server: current };
  });
  return server;
}

/** Returns when Nova answers 404. */
export async function removeServer(scope: MachineScope, server: Server): Promise<void> {
  const { cloud, signal } = scope;
  const { id } = server;
  let forced = false;
  if (server.status !== "SOFT_DELETED") await cloud.nova.deleteServer(id, signal);

  // A server that never reached a host is gone when the delete is answered.
  const pace = server.status === "ERROR" ? undefined : cloud.pace.serverDeletion;
  await waitFor(scope, `server ${id} to go`, pace, async () => {
    const current = pace ? await observeServer(scope, id) : await cloud.nova.server(id, signal);
    if (current?.status === "SOFT_DELETED" && !forced) {
      forced = true;
      await cloud.nova.forceDeleteServer(id, signal);
    }
    if (current?.status === "ERROR" && !isBeingDeleted(current) && server.status !== "ERROR") {
      throw new DriverError("Internal", `could not delete server ${id}: ${current.fault?.message ?? "it is in ERROR"}`);
    }
    return current === undefined || undefined;
  });
}

function isBeingDeleted(server: Server): boolean {
  return server["OS-EXT-STS:task_state"]?.endsWith("deleting") ?? false;
}

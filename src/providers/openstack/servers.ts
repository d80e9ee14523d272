/** Finding, awaiting and removing a Machine's servers. */
import { DriverError } from "../../driver/errors.js";
import type { Volume } from "./api/cinder.js";
import type { Server } from "./api/nova.js";
import { spareVolumes } from "./attachments.js";
import { KnownServers } from "./known-servers.js";
import { whyForeign } from "./ownership.js";
import { type MachineScope, waitFor } from "./scope.js";

export function isRunning(server: Server): boolean {
  return ["ACTIVE", "MIGRATING"].includes(server.status) && !isBeingDeleted(server);
}

/** It will never run, or never again. */
export function isDead(server: Server): boolean {
  return ["ERROR", "DELETED", "SOFT_DELETED"].includes(server.status) || isBeingDeleted(server);
}

/** No guest has run on it, so its own disks hold nothing. A cloud that does not tell proves nothing. */
export function neverLaunched(server: Server): boolean {
  return server["OS-SRV-USG:launched_at"] === null;
}

/** Oldest first. */
export async function ownServers(scope: MachineScope): Promise<Server[]> {
  return new KnownServers(scope, await scope.cloud.nova.serversNamed(scope.name, scope.signal)).owned();
}

/** By the list that concurrent calls share. Only a read by ID can say that the server is gone. */
export async function observeServer({ cloud, name, signal }: MachineScope, id: string): Promise<Server | undefined> {
  const listed = await cloud.nova.serversNamed(name, signal);
  return listed.find((server) => server.id === id) ?? cloud.nova.server(id, signal);
}

/** The server that a provider ID names. One that lost its marks still runs, so it is an error, and not absent. */
export async function serverByID(scope: MachineScope, id: string): Promise<Server | undefined> {
  const server = await observeServer(scope, id);
  if (!server) return undefined;
  const { project } = await scope.cloud.keystone.login(scope.signal);
  const why =
    server.tenant_id === project.id
      ? (whyForeign(scope.marks, server) ?? (server.name === scope.name ? undefined : `it is named "${server.name}"`))
      : `it lies outside the login's project, "${project.name}"`;
  if (!why) return server;
  if (server.status === "DELETED") return undefined;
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

/** Returns when Nova answers 404. Of its volumes, only the root that Nova made goes with it. */
export async function removeServer(scope: MachineScope, server: Server, attached?: Volume[]): Promise<void> {
  const { cloud, signal } = scope;
  const { id } = server;
  let forced = false;
  if (!isBeingDeleted(server) && server.status !== "DELETED") await spareVolumes(scope, server, attached);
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

export function isBeingDeleted(server: Server): boolean {
  return server["OS-EXT-STS:task_state"]?.endsWith("deleting") ?? false;
}

/** Handles the servers that earlier create attempts left for a Machine. */
import type { Server } from "./api/nova.js";
import { finish } from "./finish.js";
import type { CreateContext } from "./kept.js";
import { removeSparePort } from "./ports.js";
import { removeSpareVolume } from "./root-volume.js";
import { awaitBuild, hasFailedToStart, isBeingDeleted, isRunning, leftAsItIs, removeServer } from "./servers.js";
import type { Survey } from "./survey.js";

/**
 * Completes a server that an earlier attempt started, and deletes servers that failed before they ran. If two servers
 * work, it returns the oldest. The orphan collector deletes the other, because it knows which ID the Machine has
 * stored.
 */
export async function adopt(context: CreateContext, servers: Server[]): Promise<Server | undefined> {
  let adopted: Server | undefined;
  let obstacle: string | undefined;
  for (const listed of servers) {
    const server = listed.status === "BUILD" ? await awaitBuild(context, listed.id) : listed;
    if (!server) continue;
    if (isRunning(server) && (await finish(context, server))) adopted ??= server;
    else if (isBeingDeleted(server) || hasFailedToStart(server)) await removeServer(context, server);
    else obstacle = `server ${server.id} ${isRunning(server) ? "has no port" : `is ${server.status}`}`;
  }
  if (adopted) context.reused("server");
  else if (obstacle) throw leftAsItIs(obstacle);
  return adopted;
}

/**
 * Deletes unused ports and volumes of the Machine. A create request that took effect late can have left a duplicate.
 */
export async function removeSpares(context: CreateContext, { servers, ports, volumes }: Survey): Promise<void> {
  if (!servers.every(isRunning)) return;
  for (const port of ports) await removeSparePort(context, port);
  for (const volume of volumes) await removeSpareVolume(context, volume);
}

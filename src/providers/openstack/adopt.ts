/** What a create does with the servers that earlier attempts have left. */
import type { Server } from "./api/nova.js";
import { finish } from "./finish.js";
import type { CreateContext } from "./kept.js";
import { removeSparePort } from "./ports.js";
import { removeSpareVolume } from "./root-volume.js";
import { awaitBuild, hasFailedToStart, isBeingDeleted, isRunning, leftAsItIs, removeServer } from "./servers.js";
import type { Survey } from "./survey.js";

/**
 * Finishes a server that an earlier attempt started, and removes those that failed before they ran. Of two that work,
 * the oldest is returned and the other left to the orphan collector, which knows which one the Machine has stored.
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

/** A write that landed late can have left a second port or volume. */
export async function removeSpares(context: CreateContext, { servers, ports, volumes }: Survey): Promise<void> {
  if (!servers.every(isRunning)) return;
  for (const port of ports) await removeSparePort(context, port);
  for (const volume of volumes) await removeSpareVolume(context, volume);
}

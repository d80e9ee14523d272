/** One attempt to start a server, with the port and volume that were prepared for it. */
import { DriverError, writeOnce } from "../../kit/index.js";
import type { Flavor, Server } from "./api/nova.js";
import { buildFailure, OpenStackError } from "./errors.js";
import { finishOrDisprove } from "./finish.js";
import type { CreateContext } from "./kept.js";
import { volumePart } from "./parts.js";
import type { Plan } from "./plan.js";
import { removeSparePort } from "./ports.js";
import { isVouchedFor } from "./proof.js";
import { type Prepared, serverRequest } from "./server-request.js";
import { awaitBuild, hasFailedToStart, isRunning, leftAsItIs, ownServers, removeServer } from "./servers.js";

/**
 * Creates the server, and waits until it runs. Afterwards the root volume still counts as never used (`unusedAt`) only
 * if the attempt is known to have reached no host.
 */
export async function launch(context: CreateContext, plan: Plan, prepared: Prepared, flavor: Flavor): Promise<Server> {
  const { clock, connection, kept, signal } = context;
  const root = prepared.volume ?? { unusedAt: undefined };
  const { unusedAt } = root;
  root.unusedAt = undefined;
  // Nova is about to reserve the volume, which invalidates any "unused" mark on it.
  if (prepared.volume) kept.note({ ...volumePart(context, prepared.volume), unused: false });
  kept.mayHaveServer = true;
  context.progress("creating the server");
  const { id } = await writeOnce(context, {
    send: () =>
      connection.nova.createServer(serverRequest(context, plan, prepared, flavor), signal).catch((caught) => {
        if (caught instanceof OpenStackError && !caught.outcomeUnknown) {
          root.unusedAt = unusedAt;
          kept.mayHaveServer = false;
        }
        throw caught;
      }),
    find: async () => (await ownServers(context))[0],
  });
  context.made("server");
  // From here on the server holds the volume, so nobody else can boot from it.
  const wasUnused = isVouchedFor(context, unusedAt);

  const server = await awaitBuild(context, id);
  if (!server) throw new DriverError("Aborted", `server ${id} vanished while it was being built`);
  if (isRunning(server)) {
    const port = await finishOrDisprove(context, server, prepared.port?.id);
    if (port === "plugged") return server;
    if (port === "unknown") throw leftAsItIs(`server ${id} has no port`);
  } else if (!hasFailedToStart(server)) throw leftAsItIs(`server ${id} is ${server.status}`);

  // The list can omit the `fault` of a server that found no host, so read the server by its ID if necessary.
  const fault = isRunning(server) ? undefined : (server.fault ?? (await connection.nova.server(id, signal))?.fault);
  const heldUntil = clock.now();
  // The failed server holds the volume and counts against the quota. Nothing else needs to go for the next attempt.
  await removeServer(context, server);
  kept.mayHaveServer = false;
  const reason = fault?.message ?? (isRunning(server) ? "no port was plugged in" : `it was ${server.status}`);
  if (wasUnused && /No valid host/i.test(reason)) root.unusedAt = heldUntil;
  // Nova rejects a port whose binding has failed, so it cannot be reused. Delete it now, because later only an
  // administrator could see that state on the port.
  if (prepared.port && reason.includes(`Binding failed for port ${prepared.port.id}`)) {
    await removeSparePort(context, prepared.port);
  }
  throw buildFailure(`server ${id} failed and was removed`, reason);
}

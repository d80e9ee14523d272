import { DriverError, type MachineInfo, waitFor, warnOfRemains, writeOnce } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import { allDone } from "../../support/signals.js";
import type { Nic, Server } from "./api/answers.js";
import type { MachineContext } from "./context.js";
import { removeServer } from "./delete.js";
import { buildFailure, StackitError } from "./errors.js";
import { serversByName, UNSEEN_MS } from "./find.js";
import { blockedAddresses, machineInfo } from "./nics.js";
import { hasFailedToStart, isRunning, scopeOf } from "./parts.js";
import { serverPayload, valueBehind } from "./payload.js";
import { bootsFromExisting, type Spec } from "./spec.js";

const BUILD_TIMEOUT_MS = 10 * MINUTE;
/** States that somebody has put the server into on purpose. It does not leave them by itself, so waiting is useless. */
const HALTED = ["INACTIVE", "DEALLOCATED", "PAUSED", "RESCUE"];

export async function createMachine(context: MachineContext, spec: Spec): Promise<MachineInfo> {
  try {
    const server = await awaitBuild(context, await ensureServer(context, spec));
    if (hasFailedToStart(server)) throw await clearFailure(context, server);
    if (isRunning(server)) return machineInfo(context, server, await ensurePodTraffic(context, server));
    throw new DriverError("FailedPrecondition", `server ${server.id} is ${server.status}; start or delete it`);
  } catch (caught) {
    throw DriverError.from(caught).within((resource) => scopeOf(context, resource, spec.availabilityZone));
  }
}

/** Returns the Machine's server, and makes one only if no earlier attempt left one that can still work. */
async function ensureServer(context: MachineContext, spec: Spec): Promise<Server> {
  const found = await serversByName(context);
  const dead = found.filter((server) => server.status === "DELETING" || hasFailedToStart(server));
  const alive = found.find((server) => !dead.includes(server));
  await allDone(dead.map((server) => removeDead(context, server)));
  const server = alive ?? (await requestServer(context, spec));
  if (alive) context.reused("server");
  else context.made("server");
  return server;
}

function requestServer(context: MachineContext, spec: Spec): Promise<Server> {
  context.progress("creating the server");
  return writeOnce(context, {
    send: () => context.connection.createServer(serverPayload(spec, context), context.signal),
    find: async () => (await serversByName(context))[0],
  }).catch((caught) => {
    const value = caught instanceof StackitError && valueBehind(caught.reason ?? "", spec);
    throw value ? caught.adding(`the class asks for ${value}`) : caught;
  });
}

async function awaitBuild(context: MachineContext, server: Server): Promise<Server> {
  const { connection, clock, machineClass, signal } = context;
  const { id } = server;
  const unseenUntil = clock.now() + UNSEEN_MS;
  const isDone = (now: Server | undefined): boolean =>
    now ? isRunning(now) || ["ERROR", ...HALTED].includes(now.status) : clock.now() >= unseenUntil;
  const read = (): Promise<Server | undefined> => connection.watchServer(machineClass.name, id, signal);
  const wait = { what: `server ${id} to start`, pace: connection.pace.build, timeoutMs: BUILD_TIMEOUT_MS };
  const built = isDone(server) ? server : await waitFor(context, { ...wait, read, isDone });
  if (!built) throw new DriverError("Aborted", `server ${id} was deleted before it started`);
  return built;
}

/** Removes a failed server, which would block every later attempt. Returns the error that the create ends with. */
async function clearFailure(context: MachineContext, server: Server): Promise<DriverError> {
  const failure = buildFailure(server);
  try {
    await removeDead(context, server);
    return failure.adding("the server was removed");
  } catch (caught) {
    context.signal.throwIfAborted();
    return failure.adding(
      `the next attempt removes the server, as this one failed to: ${DriverError.from(caught).message}`,
    );
  }
}

/**
 * Deletes a failed server. A create must never delete an existing boot volume, even if the class sets
 * `deleteOnTermination`.
 */
async function removeDead(context: MachineContext, server: Server): Promise<void> {
  warnOfRemains(context.log, await removeServer(context, server, bootsFromExisting(context.basics)));
}

async function ensurePodTraffic({ connection, basics, signal }: MachineContext, server: Server): Promise<Nic[]> {
  const nics = await connection.listNics(server.id, signal);
  if (nics.length === 0) throw new DriverError("Unavailable", `server ${server.id} has no NIC yet`);
  return allDone(
    nics.map((nic) => {
      const blocked = blockedAddresses(nic, basics);
      return blocked.length > 0
        ? connection.setAllowedAddresses(nic, [...(nic.allowedAddresses ?? []), ...blocked], signal)
        : nic;
    }),
  );
}

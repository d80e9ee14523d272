/** Look, then make what is missing. Every step can be cut off and repeated. */
import { isDeepStrictEqual } from "node:util";
import { DriverError, type MachineInfo, outOf, writeOnce } from "../../kit/index.js";
import { lookForLateWrite } from "../../support/poll.js";
import { allDone } from "../../support/signals.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import type { MachineContext } from "./context.js";
import { buildFailure, OpenStackError, ZONE_NOT_AVAILABLE } from "./errors.js";
import { targetOf } from "./ownership.js";
import { portPart, scopeOf, volumePart } from "./parts.js";
import { type Plan, resolvePlan } from "./plan.js";
import { allowPodTraffic } from "./pod-traffic.js";
import { ensurePort, ensureTags, removePort } from "./ports.js";
import { isVouchedFor } from "./proof.js";
import { ensureRootVolume, keepRootVolume, removeSpareVolume } from "./root-volume.js";
import { type Prepared, serverRequest } from "./server-request.js";
import { awaitBuild, hasFailedToStart, isBeingDeleted, isRunning, ownServers, removeServer } from "./servers.js";
import { rootDiskOf, type Spec, subnetsOf } from "./spec.js";
import { machineInfo } from "./status.js";
import { type Kinds, type Survey, takeSurvey } from "./survey.js";

export async function createMachine(context: MachineContext, { spec }: { spec: Spec }): Promise<MachineInfo> {
  // A Machine whose ID lies in another region must not get a second server here.
  targetOf(context);
  let found = await takeSurvey(context, kindsOf(spec));
  if (found.servers.length > 0) {
    const adopted = await adopt(context, found.servers);
    found = await takeSurvey(context, kindsOf(spec));
    if (adopted) {
      await removeSpares(context, found);
      return machineInfo(context, adopted);
    }
  }
  return planAndBuild(context, spec, found).catch((caught) => {
    throw DriverError.from(caught).within((resource) => scopeOf(context, spec, resource));
  });
}

async function planAndBuild(context: MachineContext, spec: Spec, found: Survey): Promise<MachineInfo> {
  const plan = await resolvePlan(context, spec).catch((caught) => {
    const ports = found.ports.map((port) => portPart(context, port));
    throw DriverError.from(caught).with({ kept: [...ports, ...found.volumes.map((one) => volumePart(context, one))] });
  });
  try {
    return await build(context, plan, found);
  } catch (caught) {
    const error = DriverError.from(caught);
    if (error.code !== "InvalidArgument") throw caught;
    // A remembered name can have come to mean something else, such as an image that was uploaded again.
    context.connection.lookups.forget();
    const fresh = await resolvePlan(context, spec);
    if (!isDeepStrictEqual(fresh, plan)) return build(context, fresh, await takeSurvey(context, kindsOf(spec)));
    throw fresh.zoneExists && ZONE_NOT_AVAILABLE.test(error.message) ? error.with({ verdict: outOf("hosts") }) : caught;
  }
}

function kindsOf(spec: Spec): Kinds {
  return { ports: subnetsOf(spec).length > 0, volumes: rootDiskOf(spec) === "by-driver" };
}

/**
 * Finishes a server that an earlier attempt started, and removes those that failed before they ran. Of two that work,
 * the oldest is returned and the other left to the orphan collector, which knows which one the Machine has stored.
 */
async function adopt(context: MachineContext, servers: Server[]): Promise<Server | undefined> {
  let adopted: Server | undefined;
  let obstacle: string | undefined;
  for (const listed of servers) {
    const server = listed.status === "BUILD" ? await awaitBuild(context, listed.id) : listed;
    if (!server) continue;
    const isGoing = isBeingDeleted(server) || server.status === "DELETED";
    if (isRunning(server) && (await finish(context, server))) adopted ??= server;
    else if (isGoing || hasFailedToStart(server)) await removeServer(context, server);
    else obstacle = `server ${server.id} ${isRunning(server) ? "has no port" : `is ${server.status}`}`;
  }
  if (adopted) context.reused("server");
  else if (obstacle) throw leftAsItIs(obstacle);
  return adopted;
}

function leftAsItIs(obstacle: string): DriverError {
  return new DriverError(
    "FailedPrecondition",
    `${obstacle}, and was left as it is: only its Machine's deletion removes it`,
  );
}

/** A write that landed late can have left a second port or volume. */
async function removeSpares(context: MachineContext, { servers, ports, volumes }: Survey): Promise<void> {
  if (!servers.every(isRunning)) return;
  for (const port of ports) await removePort(context, port);
  for (const volume of volumes) await removeSpareVolume(context, volume);
}

async function build(context: MachineContext, plan: Plan, found: Survey): Promise<MachineInfo> {
  if (found.servers.length > 0)
    throw new DriverError("Aborted", `a server named ${context.machine.name} has just appeared`);
  if (found.used.length > 0) {
    const used = found.used.map(({ kind, id }) => `${kind} ${id}`);
    throw new DriverError("FailedPrecondition", `${used.join(" and ")} of this Machine is in use elsewhere`);
  }
  const kinds = kindsOf(plan.spec);
  const prepared: Prepared = {};
  const preparePort = async (): Promise<void> => {
    prepared.port = await ensurePort(context, plan, found.ports);
    await ensureTags(context, prepared.port);
  };
  const prepareVolume = async (): Promise<void> => {
    prepared.volume = await ensureRootVolume(context, plan, found.volumes, found.takenAt);
  };
  try {
    await allDone([kinds.ports && preparePort(), kinds.volumes && prepareVolume()]);
    return machineInfo(context, await launch(context, plan, prepared));
  } catch (caught) {
    const { port, volume } = prepared;
    const error = DriverError.from(caught);
    const kept = port ? [portPart(context, port)] : [];
    // Nova can refuse a server for lack of room after it has reserved the volume.
    const needsCare = error.code === "ResourceExhausted" || isVouchedFor(context, volume?.unusedAt);
    if (volume)
      kept.push(needsCare ? await keepRootVolume(context, volume) : { ...volumePart(context, volume), unused: false });
    throw error.keeping(kept);
  }
}

/** The volume stays vouched for only if the attempt provably reached no host. */
async function launch(context: MachineContext, plan: Plan, prepared: Prepared): Promise<Server> {
  const { clock, connection, signal } = context;
  const root = prepared.volume ?? { unusedAt: undefined };
  const { unusedAt } = root;
  root.unusedAt = undefined;
  context.progress("creating the server");
  const { id } = await writeOnce(context, {
    send: () =>
      connection.nova.createServer(serverRequest(context, plan, prepared), signal).catch((caught) => {
        if (caught instanceof OpenStackError && !caught.outcomeUnknown) root.unusedAt = unusedAt;
        throw caught;
      }),
    find: async () => (await ownServers(context))[0],
  });
  // From here on the server holds the volume, and nobody else can boot it.
  const wasUnused = isVouchedFor(context, unusedAt);

  const server = await awaitBuild(context, id);
  if (!server) throw new DriverError("Aborted", `server ${id} vanished while it was being built`);
  if (isRunning(server)) {
    const port = await finishOrDisprove(context, server, prepared.port?.id);
    if (port === "plugged") return server;
    if (port === "unknown") throw leftAsItIs(`server ${id} has no port`);
  } else if (!hasFailedToStart(server)) throw leftAsItIs(`server ${id} is ${server.status}`);

  // The list can omit the fault of a server that found no host.
  const fault = isRunning(server) ? undefined : (server.fault ?? (await connection.nova.server(id, signal))?.fault);
  const heldUntil = clock.now();
  // It holds the volume and counts against the quota, so it is all that blocks the next attempt.
  await removeServer(context, server);
  const reason = fault?.message ?? (isRunning(server) ? "no port was plugged in" : `it was ${server.status}`);
  if (wasUnused && /No valid host/i.test(reason)) root.unusedAt = heldUntil;
  throw buildFailure(`server ${id} failed and was removed`, reason);
}

/** A new server can lose a race for its port. Only the port itself can prove that, and no list. */
async function finishOrDisprove(
  context: MachineContext,
  server: Server,
  portID: string | undefined,
): Promise<"plugged" | "unplugged" | "unknown"> {
  if (await finish(context, server)) return "plugged";
  if (!portID) return "unknown";
  const port = await context.connection.neutron.port(portID, context.signal);
  if (port?.device_id !== server.id) return "unplugged";
  await openPorts(context, server, [port]);
  return "plugged";
}

/** Opens a running server to pod traffic. False if no list shows a port of it. */
async function finish(context: MachineContext, server: Server): Promise<boolean> {
  const { clock, connection, signal } = context;
  const ports = await lookForLateWrite(clock, signal, async () => {
    const plugged = await connection.neutron.portsOf(server.id, signal);
    return plugged.length > 0 ? plugged : undefined;
  });
  if (ports) await openPorts(context, server, ports);
  return ports !== undefined;
}

async function openPorts(context: MachineContext, { id }: Server, ports: Port[]): Promise<void> {
  await allowPodTraffic(context, id, ports);
  for (const port of ports) if (port.name === context.machine.name) await ensureTags(context, port);
}

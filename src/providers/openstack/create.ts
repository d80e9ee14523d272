/** Look, then make what is missing. Every step can be cut off and repeated. */
import { isDeepStrictEqual } from "node:util";
import { DriverError } from "../../driver/errors.js";
import type { MachineInfo } from "../../driver/provider.js";
import { parseOrRefuse } from "../../driver/validation.js";
import { lookForLateWrite } from "../../support/poll.js";
import { allDone } from "../../support/signals.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import { buildFailure, Refusal } from "./errors.js";
import { type Inventory, type Parts, takeInventory } from "./inventory.js";
import { type Plan, resolvePlan } from "./plan.js";
import { allowPodTraffic } from "./pod-traffic.js";
import { ensurePort, ensureTags, removePort } from "./ports.js";
import { isVouchedFor } from "./proof.js";
import { ensureRootVolume, keepRootVolume, removeSpareVolume } from "./root-volume.js";
import type { MachineScope } from "./scope.js";
import { type Prepared, serverRequest } from "./server-request.js";
import { awaitBuild, isBeingDeleted, isDead, isRunning, neverLaunched, ownServers, removeServer } from "./servers.js";
import { rootDiskOf, type Spec, specSchema, subnetsOf } from "./spec.js";
import { machineInfo } from "./status.js";
import { createOnce } from "./writes.js";

export async function createMachine(scope: MachineScope): Promise<MachineInfo> {
  const { spec } = parseOrRefuse(specSchema, scope.spec, ["providerSpec"]);
  const parts = partsOf(spec);
  let found = await takeInventory(scope, parts);
  if (found.servers.length > 0) {
    const adopted = await adopt(scope, found.servers);
    found = await takeInventory(scope, parts);
    if (adopted) {
      await removeSpares(scope, found);
      return machineInfo(scope, adopted);
    }
  }

  const plan = await resolvePlan(scope, spec);
  try {
    return await build(scope, plan, found);
  } catch (caught) {
    if (DriverError.from(caught).code !== "InvalidArgument") throw caught;
    // A remembered name can have come to mean something else, such as an image that was uploaded again.
    scope.cloud.forgetLookups();
    const fresh = await resolvePlan(scope, spec);
    if (isDeepStrictEqual(fresh, plan)) throw caught;
    return build(scope, fresh, await takeInventory(scope, parts));
  }
}

function partsOf(spec: Spec): Parts {
  return { ports: subnetsOf(spec).length > 0, volumes: rootDiskOf(spec) === "by-driver" };
}

/**
 * Finishes a server that an earlier attempt started, and removes those that failed before they ran. Of two that work,
 * the oldest is returned and the other left to the orphan collector, which knows which one the Machine has stored.
 */
async function adopt(scope: MachineScope, servers: Server[]): Promise<Server | undefined> {
  let adopted: Server | undefined;
  let obstacle: string | undefined;
  for (const listed of servers) {
    const server = listed.status === "BUILD" ? await awaitBuild(scope, listed.id) : listed;
    if (!server) continue;
    const isGoing = isBeingDeleted(server) || server.status === "DELETED";
    if (isRunning(server) && (await finish(scope, server))) adopted ??= server;
    else if (isGoing || (isDead(server) && neverLaunched(server))) await removeServer(scope, server);
    else obstacle = `server ${server.id} ${isRunning(server) ? "has no port" : `is ${server.status}`}`;
  }
  if (adopted) scope.reused("server");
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
async function removeSpares(scope: MachineScope, { servers, ports, volumes }: Inventory): Promise<void> {
  if (!servers.every(isRunning)) return;
  for (const port of ports) await removePort(scope, port);
  for (const volume of volumes) await removeSpareVolume(scope, volume);
}

async function build(scope: MachineScope, plan: Plan, found: Inventory): Promise<MachineInfo> {
  if (found.servers.length > 0) throw new DriverError("Aborted", `a server named ${scope.name} has just appeared`);
  if (found.used.length > 0) {
    const used = found.used.map(({ kind, id }) => `${kind} ${id}`);
    throw new DriverError("FailedPrecondition", `${used.join(" and ")} of this Machine is in use elsewhere`);
  }
  const parts = partsOf(plan.spec);
  const prepared: Prepared = {};
  const preparePort = async (): Promise<void> => {
    const port = await ensurePort(scope, plan, found.ports);
    prepared.port = port.id;
    await ensureTags(scope, port);
  };
  const prepareVolume = async (): Promise<void> => {
    prepared.volume = await ensureRootVolume(scope, plan, found.volumes, found.takenAt);
  };
  try {
    await allDone([parts.ports && preparePort(), parts.volumes && prepareVolume()]);
    return machineInfo(scope, await launch(scope, plan, prepared));
  } catch (caught) {
    const { port, volume } = prepared;
    const mayBeReserved = DriverError.from(caught).code === "ResourceExhausted";
    if (volume && (mayBeReserved || isVouchedFor(scope, volume))) await keepRootVolume(scope, volume);
    const kept = [port && `port ${port}`, volume && `volume ${volume.id}`].filter(Boolean);
    if (kept.length === 0) throw caught;
    throw DriverError.from(caught).adding(`kept for the next attempt: ${kept.join(", ")}`);
  }
}

/** The volume stays vouched for only if the attempt provably reached no host. */
async function launch(scope: MachineScope, plan: Plan, prepared: Prepared): Promise<Server> {
  const { clock, cloud, signal } = scope;
  const root = prepared.volume ?? { id: "", unusedAt: undefined };
  const before = { ...root };
  root.unusedAt = undefined;
  scope.progress("creating the server");
  const { id } = await createOnce<{ id: string }>(
    scope,
    () =>
      cloud.nova.createServer(serverRequest(scope, plan, prepared), signal).catch((caught) => {
        if (caught instanceof Refusal) root.unusedAt = before.unusedAt;
        throw caught;
      }),
    async () => (await ownServers(scope))[0],
  );
  // From here on the server holds the volume, and nobody else can boot it.
  const wasUnused = isVouchedFor(scope, before);

  const server = await awaitBuild(scope, id);
  if (!server) throw new DriverError("Aborted", `server ${id} vanished while it was being built`);
  if (isRunning(server)) {
    const port = await finishOrDisprove(scope, server, prepared.port);
    if (port === "plugged") return server;
    if (port === "unknown") throw leftAsItIs(`server ${id} has no port`);
  } else if (!isDead(server) || !neverLaunched(server)) throw leftAsItIs(`server ${id} is ${server.status}`);

  // The list can omit the fault of a server that found no host.
  const fault = isRunning(server) ? undefined : (server.fault ?? (await cloud.nova.server(id, signal))?.fault);
  const heldUntil = clock.now();
  // It holds the volume and counts against the quota, so it is all that blocks the next attempt.
  await removeServer(scope, server);
  const reason = fault?.message ?? (isRunning(server) ? "no port was plugged in" : `it was ${server.status}`);
  if (wasUnused && /No valid host/i.test(reason)) root.unusedAt = heldUntil;
  throw buildFailure(`server ${id} failed and was removed`, reason);
}

/** A new server can lose a race for its port. Only the port itself can prove that, and no list. */
async function finishOrDisprove(
  scope: MachineScope,
  server: Server,
  portID: string | undefined,
): Promise<"plugged" | "unplugged" | "unknown"> {
  if (await finish(scope, server)) return "plugged";
  if (!portID) return "unknown";
  const port = await scope.cloud.neutron.port(portID, scope.signal);
  if (port?.device_id !== server.id) return "unplugged";
  await openPorts(scope, server, [port]);
  return "plugged";
}

/** Opens a running server to pod traffic. False if no list shows a port of it. */
async function finish(scope: MachineScope, server: Server): Promise<boolean> {
  const { clock, cloud, signal } = scope;
  const ports = await lookForLateWrite(clock, signal, async () => {
    const plugged = await cloud.neutron.portsOf(server.id, signal);
    return plugged.length > 0 ? plugged : undefined;
  });
  if (ports) await openPorts(scope, server, ports);
  return ports !== undefined;
}

async function openPorts(scope: MachineScope, { id }: Server, ports: Port[]): Promise<void> {
  await allowPodTraffic(scope, id, ports);
  for (const port of ports) if (port.name === scope.name) await ensureTags(scope, port);
}

/** Look, then make what is missing. Every step can be cut off and repeated. */
import { isDeepStrictEqual } from "node:util";
import { DriverError } from "../../driver/errors.js";
import type { MachineInfo } from "../../driver/provider.js";
import { parseOrRefuse } from "../../driver/validation.js";
import { lookForLateWrite } from "../../support/poll.js";
import { allDone } from "../../support/signals.js";
import type { Server } from "./api/nova.js";
import { buildFailure } from "./errors.js";
import { type Inventory, type Parts, takeInventory } from "./inventory.js";
import { type Plan, resolvePlan } from "./plan.js";
import { allowPodTraffic } from "./pod-traffic.js";
import { ensurePort, ensureTags, removePort } from "./ports.js";
import { ensureRootVolume } from "./root-volume.js";
import type { MachineScope } from "./scope.js";
import { type Prepared, serverRequest } from "./server-request.js";
import { awaitBuild, isDead, isRunning, ownServers, removeServer } from "./servers.js";
import { rootDiskOf, type Spec, specSchema, subnetsOf } from "./spec.js";
import { machineInfo } from "./status.js";
import { removeVolume, settleVolume } from "./volumes.js";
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
 * Finishes a server that an earlier attempt started, and removes those that can never work. Of two that work, the
 * oldest is returned and the other left to the orphan collector, which knows which one the Machine has stored.
 */
async function adopt(scope: MachineScope, servers: Server[]): Promise<Server | undefined> {
  let adopted: Server | undefined;
  let stopped: Server | undefined;
  for (const listed of servers) {
    const server = listed.status === "BUILD" ? await awaitBuild(scope, listed.id) : listed;
    if (!server) continue;
    if (isRunning(server) && (await finish(scope, server))) adopted ??= server;
    else if (isRunning(server) || isDead(server)) await removeServer(scope, server);
    else stopped = server;
  }
  if (adopted) scope.reused("server");
  else if (stopped) {
    throw new DriverError("FailedPrecondition", `server ${stopped.id} is ${stopped.status}, and was left as it is`);
  }
  return adopted;
}

/** A write that landed late can have left a second port or volume. */
async function removeSpares(scope: MachineScope, { servers, ports, volumes }: Inventory): Promise<void> {
  if (!servers.every(isRunning)) return;
  for (const port of ports) await removePort(scope, port);
  for (const volume of volumes) await removeVolume(scope, volume);
}

async function build(scope: MachineScope, plan: Plan, found: Inventory): Promise<MachineInfo> {
  if (found.servers.length > 0) throw new DriverError("Aborted", `a server named ${scope.name} has just appeared`);
  if (found.used.length > 0) {
    throw new DriverError("FailedPrecondition", `${found.used.join(" and ")} of this Machine is in use elsewhere`);
  }
  const parts = partsOf(plan.spec);
  const prepared: Prepared = {};
  const preparePort = async (): Promise<void> => {
    const port = await ensurePort(scope, plan, found.ports);
    prepared.port = port.id;
    await ensureTags(scope, port);
  };
  const prepareVolume = async (): Promise<void> => {
    prepared.volume = await ensureRootVolume(scope, plan, found.volumes);
  };
  try {
    await allDone([parts.ports && preparePort(), parts.volumes && prepareVolume()]);
    return machineInfo(scope, await launch(scope, plan, prepared));
  } catch (caught) {
    const kept = Object.entries(prepared).map(([kind, id]) => `${kind} ${id}`);
    if (kept.length === 0) throw caught;
    throw DriverError.from(caught).adding(`kept for the next attempt: ${kept.sort().join(", ")}`);
  }
}

async function launch(scope: MachineScope, plan: Plan, prepared: Prepared): Promise<Server> {
  const { cloud, signal } = scope;
  scope.progress("creating the server");
  const { id } = await createOnce<{ id: string }>(
    scope,
    () => cloud.nova.createServer(serverRequest(scope, plan, prepared), signal),
    async () => (await ownServers(scope))[0],
  ).catch(async (caught) => {
    if (DriverError.from(caught).code === "ResourceExhausted") await undoReservation(scope, prepared);
    throw caught;
  });

  const server = await awaitBuild(scope, id);
  if (!server) throw new DriverError("Aborted", `server ${id} vanished while it was being built`);
  if (isRunning(server) && (await finish(scope, server))) return server;
  if (!isRunning(server) && !isDead(server)) throw new DriverError("Internal", `server ${id} is ${server.status}`);

  // The list can omit the fault of a server that found no host.
  const fault = isRunning(server) ? undefined : (server.fault ?? (await cloud.nova.server(id, signal))?.fault);
  // It holds the volume and counts against the quota, so it is all that blocks the next attempt.
  await removeServer(scope, server);
  const reason = fault?.message ?? (isRunning(server) ? "no port was plugged in" : `it was ${server.status}`);
  throw buildFailure(`server ${id} failed and was removed`, reason);
}

/** Nova can refuse a server after it has reserved the volume. Upstream could not use or delete the volume so. */
async function undoReservation(scope: MachineScope, { volume: id }: Prepared): Promise<void> {
  try {
    const volume = id && (await scope.cloud.cinder.volume(id, scope.signal));
    if (volume) await settleVolume(scope, volume);
  } catch (caught) {
    scope.log.warn({ code: DriverError.from(caught).code }, `volume ${id} may stay reserved until the next attempt`);
  }
}

/** Opens a running server to pod traffic. False if it has no port, as after losing a race for one. */
async function finish(scope: MachineScope, { id }: Server): Promise<boolean> {
  const { clock, cloud, name, signal } = scope;
  const ports = await lookForLateWrite(clock, signal, async () => {
    const plugged = await cloud.neutron.portsOf(id, signal);
    return plugged.length > 0 ? plugged : undefined;
  });
  if (!ports) return false;
  await allowPodTraffic(scope, id, ports);
  for (const port of ports) if (port.name === name) await ensureTags(scope, port);
  return true;
}

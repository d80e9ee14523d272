import { DriverError } from "../../driver/errors.js";
import type { MachineCall, MachineInfo } from "../../driver/provider.js";
import { MINUTE } from "../../support/clock.js";
import { TransportError } from "../../support/http/types.js";
import { lookForLateWrite, poll } from "../../support/poll.js";
import { allDone } from "../../support/signals.js";
import type { Nic, Server } from "./api/answers.js";
import { removeServer } from "./delete.js";
import { buildError, StackitError } from "./errors.js";
import { blockedAddresses, machineInfo } from "./nics.js";
import { serverPayload, valueBehind } from "./payload.js";
import { type Project, serversByName } from "./project.js";
import { bootsFromExisting, parseSpec, type Spec } from "./spec.js";

const BUILD_TIMEOUT_MS = 10 * MINUTE;
/** Someone put the server into one of these, and it stays there until they act again. */
const HALTED = ["INACTIVE", "DEALLOCATED", "PAUSED", "RESCUE"];

export async function createMachine(project: Project, call: MachineCall): Promise<MachineInfo> {
  const spec = parseSpec(call.spec);
  const server = await waitUntilSettled(project, call, await ensureServer(project, call, spec));
  if (hasFailedToStart(server)) throw await clearFailure(project, call, server);
  if (server.status !== "ACTIVE") {
    throw new DriverError("FailedPrecondition", `server ${server.id} is ${server.status}; start or delete it`);
  }
  const nics = await ensurePodTraffic(project, server);
  return machineInfo(project.iaas.projectID, server.id, call.machine.name, nics);
}

/** Returns the Machine's server, and makes one only if no earlier attempt left one that can still work. */
async function ensureServer(project: Project, call: MachineCall, spec: Spec): Promise<Server> {
  const found = await serversByName(project, call);
  const dead = found.filter((server) => server.status === "DELETING" || hasFailedToStart(server));
  const alive = found.find((server) => !dead.includes(server));
  await allDone(dead.map((server) => removeDead(project, call, server)));
  if (alive) call.reused("server");
  return alive ?? requestServer(project, call, spec);
}

async function requestServer(project: Project, call: MachineCall, spec: Spec): Promise<Server> {
  call.progress("creating the server");
  try {
    return await project.iaas.createServer(serverPayload(spec, call));
  } catch (caught) {
    const refusal = caught instanceof StackitError ? caught : undefined;
    const uncertain = refusal?.uncertain || (caught instanceof TransportError && caught.failure === "lost");
    const made = uncertain ? await findLateServer(project, call) : undefined;
    if (made) return made;
    const value = refusal && valueBehind(refusal.reason, spec);
    throw value ? refusal.adding(`the class asks for ${value}`) : caught;
  }
}

/** The API has no idempotency key, so sending the request again could make a second server. */
async function findLateServer(project: Project, call: MachineCall): Promise<Server | undefined> {
  call.progress("looking for the server, since the answer to its creation was lost");
  try {
    return await lookForLateWrite(project.clock, call.signal, async () => (await serversByName(project, call))[0]);
  } catch (caught) {
    call.signal.throwIfAborted();
    // After this code, the driver gives the server time to show before the next attempt looks.
    throw new DriverError("Unavailable", `the server may have been created: ${DriverError.from(caught).message}`);
  }
}

async function waitUntilSettled(project: Project, call: MachineCall, server: Server): Promise<Server> {
  const settled = ({ status }: Server): boolean => ["ACTIVE", "ERROR", ...HALTED].includes(status);
  if (settled(server)) return server;
  const { clock, paces } = project;
  const what = `server ${server.id} to start`;
  call.progress(`waiting for ${what}`);
  return poll({ clock, signal: call.signal, timeoutMs: BUILD_TIMEOUT_MS, what, pace: paces.build }, async () => {
    const current = await project.watch(server.id);
    if (!current) throw new DriverError("Aborted", `server ${server.id} was deleted before it started`);
    return settled(current) ? current : undefined;
  });
}

/** Removes a failed server, which would block every later attempt. Returns the error that the create ends with. */
async function clearFailure(project: Project, call: MachineCall, server: Server): Promise<DriverError> {
  const failure = buildError(server);
  try {
    await removeDead(project, call, server);
    return failure.adding("the server was removed");
  } catch (caught) {
    call.signal.throwIfAborted();
    return failure.adding(
      `the next attempt removes the server, as this one failed to: ${DriverError.from(caught).message}`,
    );
  }
}

/** No guest has run on it. Any other server in ERROR may hold data, and goes only with its Machine. */
function hasFailedToStart({ status, launchedAt }: Server): boolean {
  return status === "ERROR" && !launchedAt;
}

/** A create has no order to delete an existing volume, whatever the class says of its Machine's end. */
async function removeDead(project: Project, call: MachineCall, server: Server): Promise<void> {
  const { parts, warnings = [] } = await removeServer(project, call, server, bootsFromExisting(project.place));
  for (const { kind, id, stays } of parts) if (stays) call.log.warn(`${kind} ${id} stays: ${stays}`);
  for (const warning of warnings) call.log.warn(warning);
}

async function ensurePodTraffic({ iaas, place }: Project, server: Server): Promise<Nic[]> {
  const nics = await iaas.listNics(server.id);
  if (nics.length === 0) throw new DriverError("Unavailable", `server ${server.id} has no NIC yet`);
  return allDone(
    nics.map((nic) => {
      const blocked = blockedAddresses(nic, place);
      return blocked.length > 0 ? iaas.setAllowedAddresses(nic, [...(nic.allowedAddresses ?? []), ...blocked]) : nic;
    }),
  );
}

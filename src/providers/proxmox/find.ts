/** Finds a Machine's VMs. The cluster's list says where to look, and only a VM's configuration says whose it is. */
import { DriverError, leftAlone, waitFor } from "../../kit/index.js";
import { objectKey } from "../../support/object-key.js";
import { TASK_TIMEOUT_MS } from "./api/tasks.js";
import { type Cluster, type Config, type Guest, isOffline, type VmAddress } from "./api/types.js";
import type { ClassContext, MachineContext } from "./context.js";
import { ProxmoxError, troubleOf } from "./errors.js";
import { isFailedClone } from "./failed-clones.js";
import {
  isConfigured,
  isOfClass,
  machineDigest,
  marksOf,
  proveOwned,
  tagOf,
  type Vm,
  type VmID,
  whyDisowned,
} from "./ownership.js";
import { MAX_VMID, MIN_VMID } from "./spec.js";
import { candidateVmids } from "./vmids.js";

/** A clone moves once, to its target. More moves than this in one look are a passing storm. */
const MAX_MOVES = 3;

export interface Sighting extends VmAddress {
  config: Config;
}

export interface Survey {
  cluster: Cluster;
  /** The Machine's VMs. */
  vms: Vm[];
  /** Those that were made for the Machine, and have lost their disks. */
  failedClones: Vm[];
  /** Guests that may be the Machine's, but have no description while they are being cloned or destroyed. */
  stubs: Sighting[];
  /** Every other guest that was read. */
  others: Sighting[];
}

/** The configuration of the VM that has the VMID, wherever it is by now. Undefined if there is none. */
export async function readGuest(context: ClassContext, cluster: Cluster, vmid: number): Promise<Sighting | undefined> {
  for (let moves = 0, view = cluster; ; moves++, view = await context.connection.cluster(context.signal)) {
    const guest = view.guests.get(vmid);
    if (guest?.type !== "qemu") return undefined;
    const { node } = guest;
    if (isOffline(view, node)) {
      throw new ProxmoxError("unreachable", "Unavailable", `VM ${vmid} is on node ${node}, which is offline`);
    }
    try {
      return { node, vmid, config: await context.connection.config(guest, context.signal) };
    } catch (error) {
      if (troubleOf(error) !== "absent" || moves === MAX_MOVES) throw error;
    }
  }
}

export async function surveyByID(context: MachineContext, { vmid, uuid }: VmID): Promise<Survey> {
  const { connection, signal } = context;
  let cluster = await connection.cluster(signal);
  let guest = await readGuest(context, cluster, vmid);
  const isHidden = async (): Promise<boolean> =>
    !guest &&
    cluster.guests.get(vmid)?.type !== "lxc" &&
    vmid >= MIN_VMID &&
    vmid <= MAX_VMID &&
    connection.isTaken(vmid, signal);
  // An ACL on the VM or its pool can hide it from the list.
  if (await isHidden()) {
    cluster = await connection.cluster(signal);
    guest = await readGuest(context, cluster, vmid);
    if (await isHidden()) {
      throw new DriverError("PermissionDenied", `VM ${vmid} exists, but VM.Audit on /vms/${vmid} is needed to see it`);
    }
  }
  const found = await sort(context, cluster, [guest]);
  const isMeant = ({ marks }: Vm): boolean => uuid === undefined || marks.uuid === uuid;
  return { ...found, vms: found.vms.filter(isMeant), failedClones: found.failedClones.filter(isMeant) };
}

/**
 * For a provider ID. A VMID is used again, so a guest that is plainly another's shows that the Machine's VM is gone.
 * One that may be that VM, changed by hand, is neither absent nor ours to touch.
 */
export async function surveyTarget(context: MachineContext, id: VmID): Promise<Survey> {
  const survey = await surveyByID(context, id);
  for (const guest of survey.others) {
    const why = whyDoubtful(context, id, guest);
    if (why) throw leftAlone(`VM ${id.vmid}`, context.machine.name, why);
  }
  return survey;
}

function whyDoubtful(
  { machine, basics }: MachineContext,
  { uuid }: VmID,
  { vmid, config }: Sighting,
): string | undefined {
  const marks = marksOf(vmid, config);
  if (!marks) {
    const isTagged = config.tags?.includes(machineDigest(basics, machine.name));
    return isTagged || config.name === machine.name
      ? "its description has no line of the driver's for this VMID"
      : undefined;
  }
  if (marks.machine !== machine.name || (uuid ?? marks.uuid) !== marks.uuid) return undefined;
  if (isOfClass(basics, marks)) return whyDisowned(marks, config);
  return uuid && "its description names another cluster, role, namespace or region";
}

/** Costs one request for each guest that has the Machine's name or tag, or one of its VMIDs and no known owner. */
export async function surveyByName(context: MachineContext): Promise<Survey> {
  const { basics, machine } = context;
  const cluster = await context.connection.cluster(context.signal);
  const vmids = candidateVmids(basics, machine.name);
  const ownDigest = machineDigest(basics, machine.name);
  const isLikely = (guest: Guest): boolean => {
    const tag = tagOf(guest);
    if (tag) return tag.ofMachine === ownDigest;
    return guest.name === machine.name || (guest.vmid === vmids[0] && (!guest.name || guest.lock === "clone"));
  };
  const guests = [...cluster.guests.values()];
  const unclaimed = new Set(vmids);
  for (const { vmid } of context.connection.ledger.missingFrom(cluster, objectKey(machine))) unclaimed.delete(vmid);
  // A template that was made of a Machine's VM has that Machine's tag, and so has each fresh clone of it.
  const inherited = new Set(guests.flatMap((guest) => (guest.template && tagOf(guest)?.ofMachine) || []));
  const mayBeClone = (guest: Guest): boolean => {
    const tag = tagOf(guest);
    return unclaimed.has(guest.vmid) && (!tag || inherited.has(tag.ofMachine));
  };
  const suspects = guests.filter(
    (guest) => mayBeClone(guest) || guest.name === machine.name || tagOf(guest)?.ofMachine === ownDigest,
  );
  const sightings = suspects.map((guest) =>
    readGuest(context, cluster, guest.vmid).catch((error: unknown) => {
      // A dead node's other guests must not hold up work on the nodes that are alive.
      if (troubleOf(error) === "unreachable" && !isLikely(guest)) return undefined;
      throw error;
    }),
  );
  return sort(context, cluster, await Promise.all(sightings));
}

/**
 * Surveys once the clones and destroys that may concern the Machine have ended.
 * A task does not say which VMID it clones to, so every such task that runs on a doubtful guest's node counts.
 */
export async function afterRunningTasks(context: MachineContext, survey: () => Promise<Survey>): Promise<Survey> {
  const { connection, signal } = context;
  const first = await survey();
  const doubtful = doubtfulIn(first);
  if (doubtful.length === 0) return first;

  const what = `a running clone or destroy of VM ${doubtful.map(({ vmid }) => vmid).join(", ")}`;
  // A clone that has moved to its target and waits to join its pool still has its task on the template's node.
  const templates = [...first.cluster.guests.values()].filter(
    ({ template, node }) => template && first.failedClones.length > 0 && !isOffline(first.cluster, node),
  );
  const nodes = [...new Set([...doubtful, ...templates].map(({ node }) => node))];
  let awaited: string[] | undefined;
  async function read(): Promise<Survey> {
    const tasks = (await Promise.all(nodes.map((node) => connection.tasks.active(node, signal)))).flat();
    const running = tasks.filter(({ type }) => type === "qmclone" || type === "qmdestroy").map(({ upid }) => upid);
    awaited = (awaited ?? running).filter((upid) => running.includes(upid));
    return survey();
  }
  const isDone = (current: Survey): boolean => awaited?.length === 0 || doubtfulIn(current).length === 0;
  return waitFor(context, { what, timeoutMs: TASK_TIMEOUT_MS, read, isDone });
}

/** The same VM as it is now. A VMID is no identity, so this comes between any wait and the next write. */
export async function reread(context: MachineContext, vm: Vm): Promise<Vm> {
  const current = proveOwned(context.basics, vm, await context.connection.config(vm, context.signal));
  if (current?.marks.uuid === vm.marks.uuid) return current;
  throw new ProxmoxError("absent", "Aborted", `VM ${vm.vmid} was removed or renamed meanwhile`);
}

/** Of several VMs, a running one comes first. The orphan collector removes the others once the Machine has its ID. */
export async function bestVm({ connection, signal }: MachineContext, { vms }: Survey): Promise<Vm | undefined> {
  const inOrder = vms.toSorted((a, b) => a.vmid - b.vmid);
  for (const vm of vms.length > 1 ? inOrder : []) if (await connection.isRunning(vm, signal)) return vm;
  return inOrder[0];
}

/** A clone drops its lock a moment before it moves to its target and joins its pool. */
function doubtfulIn({ vms, failedClones, stubs }: Survey): Sighting[] {
  return [...stubs, ...failedClones, ...vms.filter((vm) => !isConfigured(vm))];
}

async function sort(context: MachineContext, cluster: Cluster, sightings: (Sighting | undefined)[]): Promise<Survey> {
  const { basics, machine } = context;
  const guests = sightings.filter((guest) => guest !== undefined);
  const vms = guests
    .flatMap((guest) => proveOwned(basics, guest, guest.config) ?? [])
    .filter(({ marks }) => marks.machine === machine.name);
  const stubs = guests.filter(({ config }) => !config.name && (config.lock === "clone" || config.lock === "destroyed"));
  const others = guests.filter((guest) => [...vms, ...stubs].every(({ vmid }) => vmid !== guest.vmid));
  const failedClones: Vm[] = [];
  for (const vm of vms) if (await isFailedClone(context, vm, cluster)) failedClones.push(vm);
  return { cluster, vms: vms.filter((vm) => !failedClones.includes(vm)), failedClones, stubs, others };
}

/** Finds a Machine's VMs. The cluster's list suggests candidates, but only a VM's configuration shows who owns it. */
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

/**
 * How often a read follows a VM to another node. A clone moves only once, so after this many moves the read gives up.
 */
const MAX_MOVES = 3;

export interface Sighting extends VmAddress {
  config: Config;
}

export interface Survey {
  cluster: Cluster;
  /** The Machine's VMs. */
  vms: Vm[];
  /** VMs that were cloned for the Machine but have lost their disks. See failed-clones.ts. */
  failedClones: Vm[];
  /** Guests that may be the Machine's, but have no description while they are being cloned or destroyed. */
  stubs: Sighting[];
  /** Every other guest that was read. */
  others: Sighting[];
}

/**
 * Reads the configuration of the VM with this VMID, even if it has moved to another node. Undefined if there is none.
 */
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
  // An ACL on the VM or its pool can hide the VM from the list, which must not look like a deleted VM.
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
 * Finds the VM that a provider ID names. Proxmox reuses VMIDs, so a guest that clearly belongs to someone else shows
 * that the Machine's VM is gone. If the guest may be the Machine's VM after a manual change, this throws: we may
 * neither report it as absent nor touch it.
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

/**
 * Finds the Machine's VMs without a provider ID. It costs one request for each guest that has the Machine's name or
 * tag, or that has one of the Machine's candidate VMIDs and no known owner.
 */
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
  // A template that was made from a Machine's VM has that Machine's tag, and each new clone inherits it. Such a tag
  // does not show who owns the clone.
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
      // Skip an unreachable guest that is probably not ours, so that a failed node does not block work on the others.
      if (troubleOf(error) === "unreachable" && !isLikely(guest)) return undefined;
      throw error;
    }),
  );
  return sort(context, cluster, await Promise.all(sightings));
}

/**
 * Runs `survey` after waiting for clone and destroy tasks that may concern the Machine. A clone task does not show its
 * new VMID, so this waits for every such task on the node of a guest whose state is still unclear.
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

/**
 * Reads the VM again, and throws unless it is still the same VM. Proxmox reuses VMIDs, so call this between any wait
 * and the next write.
 */
export async function reread(context: MachineContext, vm: Vm): Promise<Vm> {
  const current = proveOwned(context.basics, vm, await context.connection.config(vm, context.signal));
  if (current?.marks.uuid === vm.marks.uuid) return current;
  throw new ProxmoxError("absent", "Aborted", `VM ${vm.vmid} was removed or renamed meanwhile`);
}

/**
 * Picks one of the Machine's VMs, and prefers a running one. The orphan collector deletes the others once the Machine
 * has its provider ID.
 */
export async function bestVm({ connection, signal }: MachineContext, { vms }: Survey): Promise<Vm | undefined> {
  const inOrder = vms.toSorted((a, b) => a.vmid - b.vmid);
  for (const vm of vms.length > 1 ? inOrder : []) if (await connection.isRunning(vm, signal)) return vm;
  return inOrder[0];
}

/**
 * Returns the guests that a running task may still change. That includes unlocked VMs that are not configured yet,
 * because a clone loses its lock just before it moves to its target node and joins its pool.
 */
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

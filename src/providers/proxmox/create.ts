/** A create is: clone, grow the disk, upload the user data, configure, start. Each step looks first. */
import { DriverError, type MachineInfo, machineKey } from "../../kit/index.js";
import { MIB } from "../../support/units.js";
import { rootDiskOf } from "./api/config.js";
import type { Cluster } from "./api/types.js";
import { cloneVm, demandOf } from "./clone.js";
import type { MachineContext } from "./context.js";
import { removeUnstarted } from "./delete.js";
import { troubleOf } from "./errors.js";
import { afterRunningTasks, bestVm, reread, surveyByName } from "./find.js";
import { ensureIso, type Iso, isosOf, removeIso } from "./isos.js";
import { isConfigured, type Vm } from "./ownership.js";
import { partsOf } from "./parts.js";
import { nodeScope, noRoom, rank, roomAt, storageScope } from "./placement.js";
import { hasNeverRun, isUnstarted, refuseIfLocked, start, stop } from "./power.js";
import { ensureRootDisk, ensureSettings, ensureUnprotected } from "./settings.js";
import { findSites } from "./sites.js";
import type { Spec } from "./spec.js";
import { addressesOf, infoOf } from "./status.js";

export async function createMachine(context: MachineContext, spec: Spec): Promise<MachineInfo> {
  const { connection, machine } = context;
  try {
    const survey = await afterRunningTasks(context, () => surveyByName(context));
    const { cluster, vms } = survey;
    const vm = vms.find(({ marks }) => marks.providerID === machine.providerID) ?? (await bestVm(context, survey));
    return await (vm ? resume(context, spec, vm, cluster) : cloneAndBoot(context, spec, cluster, []));
  } finally {
    connection.ledger.end(machineKey(machine));
  }
}

async function cloneAndBoot(
  context: MachineContext,
  spec: Spec,
  view: Cluster,
  refusedBy: string[],
): Promise<MachineInfo> {
  return boot(context, spec, await cloneVm(context, spec, view, refusedBy), view, true);
}

/** Goes on with the VM of an earlier attempt, unless its node is full while another has room. */
async function resume(context: MachineContext, spec: Spec, vm: Vm, cluster: Cluster): Promise<MachineInfo> {
  const { connection, machine, signal } = context;
  const running = await connection.isRunning(vm, signal);
  if (running) connection.unstarted.forget(machine);
  if (running && isConfigured(vm)) return infoOf(vm, await addressesOf(context, vm));
  refuseIfLocked(vm);
  // Someone started the bare copy of the template, which has no user data.
  if (running) await stop(context, vm);

  const { sites } = await findSites(context, spec, cluster);
  const home = sites.find(({ node }) => node.node === vm.node);
  const refusedBy = [...vm.marks.refusedBy, vm.node];
  const others = sites.filter(({ node }) => !refusedBy.includes(node.node));
  const canMove = async (view: Cluster): Promise<boolean> =>
    rank(others, demandOf(context, spec, view)).some(({ idle }) => idle) && hasNeverRun(context, vm);
  const move = async (): Promise<MachineInfo> => {
    await removeUnstarted(context, await reread(context, vm), cluster);
    return cloneAndBoot(context, spec, await connection.cluster(signal), refusedBy);
  };

  // Stopped guests are left out, or two kept VMs on a node with room for one would wait for each other for ever.
  const awake = [...cluster.guests].filter(([vmid, { status }]) => vmid !== vm.vmid && status !== "stopped");
  const demand = demandOf(context, spec, { ...cluster, guests: new Map(awake) });
  const room = home && roomAt(home, demand);
  const memoryBytes = spec.memoryMiB * MIB;
  const isOverfull = room !== undefined && room.memoryBytes < memoryBytes;
  if ((isOverfull || room?.idle === false) && (await canMove(cluster))) return move();
  if (isOverfull) throw keeping(context, noRoom([room.site], [], demand), cluster, vm, []);

  connection.ledger.book(machineKey(machine), { vmid: vm.vmid, node: vm.node, ofClass: demand.ofClass, memoryBytes });
  context.reused("vm");
  try {
    return await boot(context, spec, vm, cluster, false);
  } catch (error) {
    // The figures do not show every shortage: huge pages, for one. A second refusal does.
    const isSecondRefusal = DriverError.from(error).shortages[0]?.resource === "hosts" && isConfigured(vm);
    if (isSecondRefusal && (await canMove(await connection.cluster(signal)))) return move();
    throw error;
  }
}

/** Configures and starts a stopped VM. Unless it `isNew`, an earlier attempt may have done any part of that. */
async function boot(
  context: MachineContext,
  spec: Spec,
  vm: Vm,
  cluster: Cluster,
  isNew: boolean,
): Promise<MachineInfo> {
  const { node } = vm;
  let storage = rootDiskOf(vm.config, spec.rootDisk?.device)?.storage ?? "";
  let copy = vm;
  let iso: Iso | undefined;
  try {
    copy = await ensureUnprotected(context, vm);
    await ensureRootDisk(context, spec, copy);
    iso = await ensureIso(context, copy, spec.isoStorage, isNew).catch((error) => {
      storage = spec.isoStorage;
      throw error;
    });
    const earlier = isNew ? [] : await isosOf(context, copy, cluster);
    for (const one of earlier) if (one.volid !== iso.volid) await removeIso(context, one);
    copy = await ensureSettings(context, spec, await reread(context, copy), iso.volid);
    await start(context, copy);
    // The guest agent cannot be up yet, and asking would hold one of the node's three API workers for seconds.
    return infoOf(vm, []);
  } catch (caught) {
    if (troubleOf(caught) === "absent") throw caught;
    const error = DriverError.from(caught).within((resource) =>
      resource === "hosts" ? nodeScope(node) : storageScope(cluster, { node, storage }),
    );
    throw keeping(context, error, cluster, copy, iso ? [iso] : []);
  }
}

function keeping(context: MachineContext, error: DriverError, cluster: Cluster, vm: Vm, isos: Iso[]): DriverError {
  const kept = partsOf(cluster, vm, isos, { hasRun: false, unused: isUnstarted(context, vm) });
  return error.keeping(kept, `VM ${vm.vmid} on node ${vm.node}`);
}

/** A create is: clone, make the disks, upload the user data, configure, start. Each step looks first. */
import { DriverError, type MachineInfo } from "../../kit/index.js";
import { objectKey } from "../../support/object-key.js";
import { hasClassAddresses, rivalsFor } from "./addresses.js";
import type { Cluster } from "./api/types.js";
import { boot, keeping } from "./boot.js";
import { cloneVm, demandOf, shapeOf } from "./clone.js";
import type { MachineContext } from "./context.js";
import { refuseMoreFailedClones } from "./failed-clones.js";
import { afterRunningTasks, bestVm, reread, surveyByName } from "./find.js";
import { joinHa } from "./ha.js";
import { hasMoreSpace, type Moved, move, remake } from "./move.js";
import { isConfigured, type Vm } from "./ownership.js";
import { bookingAt, noRoom, type Room, roomAt, whyFull } from "./placement.js";
import { hasNeverRun, refuseIfLocked, stop } from "./power.js";
import { findSites } from "./sites.js";
import type { Spec } from "./spec.js";
import { addressesOf, infoOf } from "./status.js";

export async function createMachine(context: MachineContext, spec: Spec): Promise<MachineInfo> {
  const { connection, machine } = context;
  try {
    const survey = await afterRunningTasks(context, () => surveyByName(context));
    const { cluster, vms } = survey;
    const vm = vms.find(({ marks }) => marks.providerID === machine.providerID) ?? (await bestVm(context, survey));
    if (vm) return await resume(context, spec, vm, cluster);
    refuseMoreFailedClones(survey.failedClones);
    return await boot(context, spec, await cloneVm(context, spec, cluster), cluster, true);
  } finally {
    connection.ledger.end(objectKey(machine));
  }
}

/** Goes on with the VM of an earlier attempt, unless its class has changed, or its node is full while another has room. */
async function resume(context: MachineContext, spec: Spec, vm: Vm, cluster: Cluster): Promise<MachineInfo> {
  const { connection, machine, signal } = context;
  const { running, inHa } = await connection.powerOf(vm, signal);
  if (running) connection.unstarted.forget(machine);
  if (running && isConfigured(vm)) {
    if (spec.ha && !inHa && !machine.providerID) await joinHa(context, vm);
    return infoOf(vm, await addressesOf(context, vm));
  }
  refuseIfLocked(vm);
  // Someone started the bare copy of the template, which has no user data.
  if (running) await stop(context, vm);

  function bootMoved(moved: Moved): Promise<MachineInfo> {
    return boot(context, spec, moved.vm, cluster, moved.isNew);
  }
  const { sites } = await findSites(context, spec, cluster);
  if (sites.length > 0 && isOutdated(context, spec, vm, cluster) && (await hasNeverRun(context, vm))) {
    return bootMoved(await remake(context, spec, vm, cluster));
  }

  // Stopped guests are left out, or two kept VMs on a node with room for one would wait for each other for ever.
  const awake = [...cluster.guests].filter(([vmid, { status }]) => vmid !== vm.vmid && status !== "stopped");
  const demand = demandOf(context, spec, { ...cluster, guests: new Map(awake) });
  const home = sites.find(({ node }) => node.node === vm.node);
  const room = home && roomAt(home, demand);
  const isOverfull = room !== undefined && whyFull(room, spec) !== undefined;
  const isUnwanted = isOverfull || isExcluded(spec, vm, cluster);
  const seeksRoom = isUnwanted || room?.idle === false;
  if (seeksRoom) {
    // Where a new VM would not be placed, any node with room is better. Else only one whose memory is unused too.
    const moved = await move(context, spec, vm, cluster, ({ idle }) => idle || isUnwanted);
    if (moved?.isNew === false) context.reused("vm");
    if (moved) return bootMoved(moved);
  }
  if (isOverfull) throw keeping(context, noRoom([room.site], [], demand), cluster, vm);

  connection.ledger.book(objectKey(machine), bookingAt(vm, demand, home?.devices));
  context.reused("vm");
  try {
    // A migration that failed may have changed its drives.
    return await boot(context, spec, seeksRoom ? await reread(context, vm) : vm, cluster, false);
  } catch (caught) {
    const [shortage] = DriverError.from(caught).shortages;
    if (!shortage) throw caught;
    const view = await connection.cluster(signal);
    const refused = await reread(context, vm);
    const isBetter = ({ idle, site }: Room): boolean =>
      shortage.resource === "hosts" ? idle : hasMoreSpace(view, refused, site.node.node, shortage.scope);
    const moved = await move(context, spec, refused, view, isBetter);
    if (moved) return bootMoved(moved);
    throw caught;
  }
}

/** Whether the class has changed since this process made the VM, or its address is taken, so that only a new clone helps. */
function isOutdated({ connection, machine }: MachineContext, spec: Spec, vm: Vm, cluster: Cluster): boolean {
  if (connection.unstarted.of(machine)?.shape !== shapeOf(spec) || !hasClassAddresses(spec, vm)) return true;
  return spec.nodes?.includes(vm.node) === false || rivalsFor(spec, cluster)(vm.vmid).length > 0;
}

/** Whether the class has changed so that it rules the VM's node out. */
function isExcluded({ nodes, cores, sockets }: Spec, vm: Vm, cluster: Cluster): boolean {
  const { maxcpu } = cluster.nodes.find(({ node }) => node === vm.node) ?? {};
  return nodes?.includes(vm.node) === false || (maxcpu !== undefined && maxcpu < cores * sockets);
}

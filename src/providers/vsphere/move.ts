/**
 * Moves a kept clone away from where it cannot start. If a move fails and the clone has never run, it is deleted so
 * that the caller can create a new one.
 */
import type { DriverError } from "../../kit/index.js";
import type { Vm } from "./api/vms.js";
import { cardChange, isPluggedInto } from "./cards.js";
import { shapeOf } from "./clone.js";
import type { MachineContext } from "./context.js";
import { removeUnstarted } from "./delete.js";
import { foreignDisks } from "./disks.js";
import { VimError } from "./errors.js";
import type { Plan } from "./plan.js";
import { type Prospects, prospectsOf, type Site } from "./prospects.js";
import type { Spec } from "./spec.js";
import { ensureByTask } from "./steps.js";

/** Moves or deletes a kept clone if its class has changed since it was created. Returns true if it did either. */
export async function followClass(context: MachineContext, spec: Spec, vm: Vm): Promise<boolean> {
  const prospects = isMovable(context, vm) && (await prospectsOf(context, spec, vm));
  if (!prospects) return false;
  const isOutdated = context.connection.unstarted.of(context.machine)?.shape !== shapeOf(spec);
  if (isOutdated && (await removeUnstarted(context, vm.ref.id))) return true;
  const [site] = prospects.sites;
  return prospects.isMisplaced && site !== undefined && vacate(context, vm, prospects.plan, site);
}

/**
 * After a start has failed for lack of capacity, moves the clone to a better site, or deletes it so that the caller can
 * clone there. Returns that site. vCenter's statistics must show both the lack here and the capacity there, so that a
 * clone does not move back and forth.
 */
export async function moveToRoom(
  context: MachineContext,
  vm: Vm,
  refusal: DriverError,
  { plan, sites, isMisplaced, isHostDown, isHostFull, lackingBytes }: Prospects,
): Promise<Site | undefined> {
  const lacksSpace = refusal.shortages[0]?.resource === "storage";
  const site = sites.find(({ host, hasMemory, seesFiles }) => {
    if (lacksSpace) return (isMisplaced || lackingBytes > 0) && (hasMemory || host.id === vm.hostID);
    // A host that can access the VM's files needs no move, only a power-on, which `start` tries.
    return hasMemory && (isMisplaced || ((isHostDown || isHostFull) && !seesFiles));
  });
  return site && isMovable(context, vm) && (await vacate(context, vm, plan, site)) ? site : undefined;
}

/** Only a plain, powered-off clone may move. A move would also take along any disk that belongs to somebody else. */
function isMovable({ machine }: MachineContext, { powerState, hasSnapshot, devices, marks }: Vm): boolean {
  const isPlain = !hasSnapshot && foreignDisks(devices, marks.disks ?? "").length === 0;
  return !machine.providerID && powerState === "poweredOff" && isPlain;
}

async function vacate(context: MachineContext, vm: Vm, plan: Plan, site: Site): Promise<boolean> {
  try {
    await relocate(context, vm, plan, site);
    return true;
  } catch (caught) {
    if (!VimError.isFinal(caught)) throw caught;
    context.log.warn(caught.message);
    return (await removeUnstarted(context, vm.ref.id)) !== undefined;
  }
}

function relocate(context: MachineContext, vm: Vm, plan: Plan, { host, datastore }: Site): Promise<void> {
  const { folder, compute, network } = plan;
  const pool = compute.pool.ref;
  const deviceChange = isPluggedInto(vm.devices, network.backing) ? undefined : cardChange(vm.devices, network.backing);
  return ensureByTask(context, vm, {
    action: `move ${vm.name}`,
    method: "RelocateVM_Task",
    // Without `folder`, vCenter would move the VM to the datacenter's top folder, where the driver would not find it.
    args: { spec: { folder: folder.ref, datastore, pool, host, deviceChange } },
    done: (now) => now?.hostID === host.id && now.poolID === pool.id && now.datastoreIDs.includes(datastore.id),
  });
}

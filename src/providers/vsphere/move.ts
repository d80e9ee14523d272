/** Frees a kept clone from a place where it cannot start: by a move, or else, on proof, by making way for a new one. */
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

/** For a class that may have changed since the clone was made. True if the clone has been moved or removed. */
export async function followClass(context: MachineContext, spec: Spec, vm: Vm): Promise<boolean> {
  const prospects = isMovable(context, vm) && (await prospectsOf(context, spec, vm));
  if (!prospects) return false;
  const isOutdated = context.connection.unstarted.of(context.machine)?.shape !== shapeOf(spec);
  if (isOutdated && (await removeUnstarted(context, vm.ref.id))) return true;
  const [site] = prospects.sites;
  return prospects.isMisplaced && site !== undefined && vacate(context, vm, prospects.plan, site);
}

/**
 * After a refusal, gives the site to which the clone has been moved, or for which it has been removed. The figures
 * must show both the lack here and the room there, so that no clone goes back and forth while nothing changes.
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
    // A host that sees its files needs no move, only a power-on.
    return hasMemory && (isMisplaced || ((isHostDown || isHostFull) && !seesFiles));
  });
  return site && isMovable(context, vm) && (await vacate(context, vm, plan, site)) ? site : undefined;
}

/** A move would take another's disks along. */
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
    // Without a folder, the API promises the datacenter's top one, where the VM would not be found again.
    args: { spec: { folder: folder.ref, datastore, pool, host, deviceChange } },
    done: (now) => now?.hostID === host.id && now.poolID === pool.id && now.datastoreIDs.includes(datastore.id),
  });
}

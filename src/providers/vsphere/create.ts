/** Clone, configure, label, upgrade, power on. Each step looks first, so any attempt goes on where the last one ended. */
import { DriverError, type MachineCall, type MachineInfo, waitFor } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import { spaceShortage } from "../shared/space.js";
import { describeVm, type Vm } from "./api/vms.js";
import { bootOf } from "./boot-config.js";
import { afterClones, clone } from "./clone.js";
import { ensureConfigured, isConfigured } from "./configure.js";
import type { MachineContext } from "./context.js";
import { VimError } from "./errors.js";
import { followClass, moveToRoom } from "./move.js";
import { inFolder } from "./names.js";
import { isOwned } from "./ownership.js";
import { datastoreIn, datastoreScope, keptPart, poolScope } from "./parts.js";
import type { Location } from "./placement.js";
import { type Plan, resolvePlan } from "./plan.js";
import { isUnstarted, start } from "./power.js";
import { prospectsOf } from "./prospects.js";
import type { Spec } from "./spec.js";
import { infoOf } from "./status.js";
import { afterRunningTasks, ensure, ensureByTask, unreadable } from "./steps.js";
import { HARDWARE_VERSION, needsUpgrade } from "./template.js";
import { deliveryFor } from "./user-data.js";

/** From power-on until VMware Tools reports an address. */
const ADDRESS_TIMEOUT_MS = 10 * MINUTE;

interface Found {
  vm: Vm;
  /** It has just been cloned from the class's template. */
  isNew: boolean;
}

export async function createMachine(context: MachineContext, spec: Spec): Promise<MachineInfo> {
  let found = await ensureVm(context, spec);
  if (!found.isNew && found.vm.powerState === "poweredOff" && !isConfigured(context, spec, found.vm)) {
    // No clone is given up for a class that could not make another.
    await prepare(context, spec);
    if (await followClass(context, spec, found.vm)) found = await ensureVm(context, spec);
  }
  if (!found.isNew) context.reused("vm");
  return boot(context, spec, found, "may move");
}

async function boot(context: MachineContext, spec: Spec, found: Found, freedom?: "may move"): Promise<MachineInfo> {
  const { connection, signal } = context;
  const { vm, isNew } = found;
  try {
    if (vm.powerState === "poweredOff") await ensureConfigured(context, spec, vm, isNew);
    await ensureAttributes(context, spec, vm);
    if (vm.powerState === "poweredOff") await ensureUpgraded(context, vm);
    await start(context, spec, vm);
    return infoOf(context, spec.waitForIP ? await withAddress(context, vm) : vm);
  } catch (caught) {
    if (VimError.is(caught, "ManagedObjectNotFound")) throw removedMeanwhile(context);
    const error = DriverError.from(caught);
    if (error.code !== "ResourceExhausted") throw keeping(context, error, vm);

    // Its disk has grown since it was read. The shortage is certain, even if it cannot be read again.
    const refused = (await connection.vms.read(vm.ref, signal).catch(() => undefined)) ?? vm;
    const prospects = await prospectsOf(context, spec, refused);
    const site = freedom && prospects && (await moveToRoom(context, refused, error, prospects));
    if (site) return boot(context, spec, await ensureVm(context, spec, site));
    if (error.shortages[0]?.resource !== "storage") throw keeping(context, error, refused);
    const shortage = spaceShortage(datastoreScope(datastoreIn(refused.vmxPath)), prospects?.lackingBytes ?? 0);
    throw keeping(context, error.with({ verdict: [shortage] }), refused);
  }
}

function keeping(context: MachineContext, error: DriverError, vm: Vm): DriverError {
  return error.within(() => poolScope(vm.poolID)).keeping([keptPart(vm, isUnstarted(context, vm))], describeVm(vm));
}

async function ensureVm(context: MachineContext, spec: Spec, location?: Location): Promise<Found> {
  const { connection, basics, machine, signal } = context;
  const isOurs = (vm: Vm): boolean => vm.name === machine.name && isOwned(vm, basics);

  const { vm, isNew } = await inFolder(context, async (folder) => {
    const existing = await afterRunningTasks(context, await connection.vms.byName(folder.ref, machine.name, signal));
    if (existing?.readable && isOurs(existing)) return { vm: existing, isNew: false };
    const plan = await prepare(context, spec);
    return { vm: await (existing ? afterClones(context, plan) : clone(context, spec, plan, location)), isNew: true };
  });
  if (!vm) throw removedMeanwhile(context);
  if (!vm.readable || vm.connectionState !== "connected") throw unreadable(vm);
  if (!isOurs(vm)) {
    throw new DriverError(
      "AlreadyExists",
      `a VM named ${vm.name} exists, and is a copy or lacks this cluster's marks; it is left alone`,
    );
  }
  if (isNew) context.made("vm");
  return { vm, isNew };
}

/** Finds every fault of the class that shows without a write. */
async function prepare(context: MachineContext, spec: Spec): Promise<Plan> {
  const plan = await resolvePlan(context.connection, spec, context.signal);
  deliveryFor(plan.template, spec, bootOf(context, spec, context.machine.name));
  return plan;
}

/** Upstream's marks, so that a rollback to it finds this VM. */
async function ensureAttributes(context: MachineContext, spec: Spec, vm: Vm): Promise<void> {
  for (const [name, value] of Object.entries(spec.tags)) {
    await ensure(context, vm, {
      action: `set the attribute ${name}`,
      done: (now) => now !== undefined && (now.attributes.get(name) ?? "") === value,
      write: () => context.connection.attributes.set(vm.ref, name, value, context.signal),
    });
  }
}

async function ensureUpgraded(context: MachineContext, vm: Vm): Promise<void> {
  try {
    await ensureByTask(context, vm, {
      action: `upgrade ${vm.name} to ${HARDWARE_VERSION}`,
      method: "UpgradeVM_Task",
      args: { version: HARDWARE_VERSION },
      done: (now) => now !== undefined && !needsUpgrade(now.version),
    });
  } catch (caught) {
    if (VimError.is(caught, "AlreadyUpgraded")) return;
    // Upstream goes on without the upgrade, so existing classes may run on hosts or with roles that forbid it.
    if (!VimError.is(caught, "NotSupported", "InvalidState", "NoPermission")) throw caught;
    context.log.warn(`${caught.message}; the CSI driver needs that version`);
  }
}

async function withAddress(context: MachineContext, { ref, name }: Vm): Promise<Vm> {
  const vm = await waitFor(context, {
    what: `an address of ${name}`,
    timeoutMs: ADDRESS_TIMEOUT_MS,
    read: () => context.connection.vms.read(ref, context.signal),
    isDone: (now) => Boolean(now?.ipAddress),
    hasFailed: (now) => now?.powerState !== "poweredOn",
  });
  if (!vm) throw removedMeanwhile(context);
  if (vm.ipAddress) return vm;
  throw new DriverError("FailedPrecondition", `the VM ${name} is ${vm.powerState} again, and has told no address`);
}

function removedMeanwhile({ machine }: MachineCall): DriverError {
  return new DriverError("Aborted", `the VM ${machine.name} was removed while it was being made`);
}

/** Clone, configure, label, upgrade, power on. Each step looks first, so any attempt goes on where the last one ended. */
import { DriverError, type MachineCall, type MachineInfo, waitFor } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import { fingerprint } from "../../support/fingerprint.js";
import { describeVm, type Vm } from "./api/vms.js";
import { bootOf } from "./boot-config.js";
import { afterClones, clone, extraConfigOf } from "./clone.js";
import type { MachineContext } from "./context.js";
import { completedMark, ownDisks } from "./disks.js";
import { VimError } from "./errors.js";
import { inFolder } from "./names.js";
import { isOwned, marksFor } from "./ownership.js";
import { partsOf, scopeOf } from "./parts.js";
import { type Plan, resolvePlan } from "./plan.js";
import type { Spec } from "./spec.js";
import { infoOf } from "./status.js";
import { afterRunningTasks, ensure, ensureByTask, unreadable } from "./steps.js";
import { diskGrowth, HARDWARE_VERSION, needsUpgrade } from "./template.js";
import { type Delivery, deliveryFor } from "./user-data.js";

/** From power-on until VMware Tools reports an address. */
const ADDRESS_TIMEOUT_MS = 10 * MINUTE;

export async function createMachine(context: MachineContext, spec: Spec): Promise<MachineInfo> {
  const { connection, machine } = context;
  const vm = await ensureVm(context, spec);
  try {
    if (vm.powerState === "poweredOff") await ensureConfigured(context, spec, vm);
    await ensureAttributes(context, spec, vm);
    if (vm.powerState === "poweredOff") await ensureUpgraded(context, vm);
    const done = (now: Vm | undefined): boolean => now?.powerState === "poweredOn";
    const powerOn = { action: `power on ${vm.name}`, method: "PowerOnVM_Task", done };
    await connection.unstarted.starting(machine, () => ensureByTask(context, vm, powerOn));
    return infoOf(context, spec.waitForIP ? await withAddress(context, vm) : vm);
  } catch (caught) {
    if (VimError.is(caught, "ManagedObjectNotFound")) throw removedMeanwhile(context);
    const unused = connection.unstarted.of(machine)?.id === vm.ref.id;
    const kept = partsOf(vm, ownDisks(vm.devices, vm.marks.disks ?? ""), unused);
    const error = DriverError.from(caught).within((resource) => scopeOf(vm, resource));
    throw error.keeping(kept, describeVm(vm));
  }
}

async function ensureVm(context: MachineContext, spec: Spec): Promise<Vm> {
  const { connection, basics, machine, signal } = context;
  const isOurs = (vm: Vm): boolean => vm.name === machine.name && isOwned(vm, basics);

  const vm = await inFolder(context, async (folder) => {
    const existing = await afterRunningTasks(context, await connection.vms.byName(folder.ref, machine.name, signal));
    if (existing?.readable && isOurs(existing)) {
      context.reused("vm");
      return existing;
    }
    const { plan } = await prepare(context, spec);
    return existing ? afterClones(context, plan) : clone(context, spec, plan);
  });
  if (!vm) throw removedMeanwhile(context);
  if (!vm.readable || vm.connectionState !== "connected") throw unreadable(vm);
  if (isOurs(vm)) return vm;
  throw new DriverError(
    "AlreadyExists",
    `a VM named ${vm.name} exists, and is a copy or lacks this cluster's marks; it is left alone`,
  );
}

/** Finds every fault of the class that shows without a write. */
async function prepare(context: MachineContext, spec: Spec): Promise<{ plan: Plan; delivery: Delivery }> {
  const plan = await resolvePlan(context.connection, spec, context.signal);
  return { plan, delivery: deliveryFor(plan.template, spec, bootOf(context, spec, context.machine.name)) };
}

/** One task sets everything and records what it set, so a kept VM is touched again only if its bootstrap data changed. */
async function ensureConfigured(context: MachineContext, spec: Spec, vm: Vm): Promise<void> {
  const configured = fingerprint(vm.uuid, spec, context.secret.userData?.toString("base64"));
  const done = (now: Vm | undefined): boolean => now?.marks.configured === configured;
  if (done(vm)) return;
  const { extraConfig, vAppConfig, vAppConfigRemoved } = (await prepare(context, spec)).delivery;
  const marks = { ...marksFor(context.basics, context.machine.name), disks: completedMark(vm), configured };
  const config = {
    guestId: spec.guestId,
    // The CSI driver finds a volume in the guest by its disk's UUID.
    flags: { diskUuidEnabled: true },
    numCPUs: spec.numCpus || undefined,
    memoryMB: spec.memory || undefined,
    deviceChange: diskGrowth(vm.devices, spec),
    extraConfig: extraConfigOf({ ...extraConfig, ...spec.extraConfig }, marks),
    vAppConfig,
    vAppConfigRemoved,
    memoryReservationLockedToMax: spec.memoryReservationLockedToMax,
  };
  const action = `configure ${vm.name}`;
  await ensureByTask(context, vm, { action, method: "ReconfigVM_Task", args: { spec: config }, done });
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

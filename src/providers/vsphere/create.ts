/** Clone, configure, label, upgrade, power on. Each step looks first, so any attempt goes on where the last one ended. */
import { DriverError } from "../../driver/errors.js";
import type { MachineCall, MachineInfo } from "../../driver/provider.js";
import { MINUTE } from "../../support/clock.js";
import { fingerprint } from "../../support/fingerprint.js";
import { poll } from "../../support/poll.js";
import type { VCenter } from "./api/vcenter.js";
import type { Vm } from "./api/vms.js";
import { bootOf } from "./boot-config.js";
import { afterClones, clone, extraConfigOf } from "./clone.js";
import { completedMark } from "./disks.js";
import { VimFault } from "./errors.js";
import { inFolder } from "./names.js";
import { isOwned, marksFor } from "./ownership.js";
import { type Plan, planFor } from "./plan.js";
import { readScope, readSpec, type Spec } from "./spec.js";
import { infoOf } from "./status.js";
import { ensure, ensureByTask, machineKey, settled, unreadable } from "./steps.js";
import { diskGrowth, HARDWARE_VERSION, needsUpgrade } from "./template.js";
import { type Delivery, deliveryFor } from "./user-data.js";

/** From power-on until VMware Tools reports an address. */
const ADDRESS_TIMEOUT_MS = 10 * MINUTE;

interface Job {
  vcenter: VCenter;
  call: MachineCall;
  spec: Spec;
}

export async function createMachine(vcenter: VCenter, call: MachineCall): Promise<MachineInfo> {
  const job = { vcenter, call, spec: readSpec(call.spec) };
  const vm = await ensureVm(job);
  try {
    if (vm.powerState === "poweredOff") await ensureConfigured(job, vm);
    await ensureAttributes(job, vm);
    if (vm.powerState === "poweredOff") await ensureUpgraded(job, vm);
    const done = (now: Vm | undefined): boolean => now?.powerState === "poweredOn";
    await vcenter.unstarted.starting(
      machineKey(call),
      () => ensureByTask(vcenter, call, vm, { action: `power on ${vm.name}`, method: "PowerOnVM_Task", done }),
      (caught) => caught instanceof VimFault && caught.code === "ResourceExhausted",
    );
    return infoOf(job.spec, call, job.spec.waitForIP ? await withAddress(job, vm) : vm);
  } catch (caught) {
    if (VimFault.is(caught, "ManagedObjectNotFound")) throw removedMeanwhile(call);
    throw DriverError.from(caught).adding(`the VM ${vm.name} (${vm.ref.id}) is kept for the next attempt`);
  }
}

async function ensureVm(job: Job): Promise<Vm> {
  const { vcenter, call, spec } = job;
  const { machine, signal } = call;
  const isOurs = (vm: Vm): boolean => vm.name === machine.name && isOwned(vm, readScope(call));

  const vm = await inFolder(vcenter, spec, signal, async (folder) => {
    const existing = await settled(vcenter, await vcenter.vms.byName(folder.ref, machine.name, signal), signal);
    if (existing?.readable && isOurs(existing)) {
      call.reused("vm");
      return existing;
    }
    const { plan } = await prepare(job);
    return existing ? afterClones(vcenter, plan, machine.name, signal) : clone(vcenter, call, spec, plan);
  });
  if (!vm) throw removedMeanwhile(call);
  if (!vm.readable || vm.connectionState !== "connected") throw unreadable(vm);
  if (isOurs(vm)) return vm;
  throw new DriverError(
    "AlreadyExists",
    `a VM named ${vm.name} exists, and is a copy or lacks this cluster's marks; it is left alone`,
  );
}

/** Finds every fault of the class that shows without a write. */
async function prepare({ vcenter, call, spec }: Job): Promise<{ plan: Plan; delivery: Delivery }> {
  const plan = await planFor(vcenter, spec, call.signal);
  const boot = bootOf(call, spec, call.machine.name, vcenter.context.env);
  return { plan, delivery: deliveryFor(plan.template, spec, boot) };
}

/** One task sets everything and records what it set, so a kept VM is touched again only if its bootstrap data changed. */
async function ensureConfigured(job: Job, vm: Vm): Promise<void> {
  const { vcenter, call, spec } = job;
  const configured = fingerprint(vm.uuid, spec, call.secret.userData?.toString("base64"));
  const done = (now: Vm | undefined): boolean => now?.marks.configured === configured;
  if (done(vm)) return;
  const { extraConfig, vAppConfig, vAppConfigRemoved } = (await prepare(job)).delivery;
  const marks = { ...marksFor(readScope(call), call.machine.name), disks: completedMark(vm), configured };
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
  await ensureByTask(vcenter, call, vm, { action, method: "ReconfigVM_Task", args: { spec: config }, done });
}

/** Upstream's marks, so that a rollback to it finds this VM. */
async function ensureAttributes({ vcenter, call, spec }: Job, vm: Vm): Promise<void> {
  for (const [name, value] of Object.entries(spec.tags)) {
    await ensure(vcenter, call, vm, {
      action: `set the attribute ${name}`,
      done: (now) => now !== undefined && (now.attributes.get(name) ?? "") === value,
      write: () => vcenter.attributes.set(vm.ref, name, value, call.signal),
    });
  }
}

async function ensureUpgraded({ vcenter, call }: Job, vm: Vm): Promise<void> {
  try {
    await ensureByTask(vcenter, call, vm, {
      action: `upgrade ${vm.name} to ${HARDWARE_VERSION}`,
      method: "UpgradeVM_Task",
      args: { version: HARDWARE_VERSION },
      done: (now) => now !== undefined && !needsUpgrade(now.version),
    });
  } catch (caught) {
    if (VimFault.is(caught, "AlreadyUpgraded")) return;
    // Upstream goes on without the upgrade, so existing classes may run on hosts or with roles that forbid it.
    if (!VimFault.is(caught, "NotSupported", "InvalidState", "NoPermission")) throw caught;
    call.log.warn(`${caught.message}; the CSI driver needs that version`);
  }
}

function withAddress({ vcenter, call }: Job, vm: Vm): Promise<Vm> {
  const what = `an address of ${vm.name}`;
  call.progress(`waiting for ${what}`);
  return poll({ clock: vcenter.context.clock, signal: call.signal, timeoutMs: ADDRESS_TIMEOUT_MS, what }, async () => {
    const now = await vcenter.vms.read(vm.ref, call.signal);
    if (!now) throw removedMeanwhile(call);
    return now.ipAddress ? now : undefined;
  });
}

function removedMeanwhile({ machine }: MachineCall): DriverError {
  return new DriverError("Aborted", `the VM ${machine.name} was removed while it was being made`);
}

/** Applies the class's settings and the call's user data to a powered-off clone. */
import { fingerprint } from "../../support/fingerprint.js";
import type { Vm } from "./api/vms.js";
import { bootOf } from "./boot-config.js";
import { cardChange, isPluggedInto } from "./cards.js";
import { extraConfigOf } from "./clone.js";
import type { MachineContext } from "./context.js";
import { completedMark } from "./disks.js";
import { marksFor } from "./ownership.js";
import { resolvePlan } from "./plan.js";
import { cpuChange } from "./size.js";
import type { Spec } from "./spec.js";
import { ensureByTask } from "./steps.js";
import { bytesToGrow, diskGrowth, readTemplate } from "./template.js";
import { deliveryFor } from "./user-data.js";

/** Whether the VM was configured with exactly this providerSpec and user data. */
export function isConfigured(context: MachineContext, spec: Spec, vm: Vm): boolean {
  return vm.marks.configured === configuredMark(context, spec, vm);
}

/**
 * One task applies all settings and records their fingerprint, so a kept VM is reconfigured only if something has
 * changed.
 */
export async function ensureConfigured(context: MachineContext, spec: Spec, vm: Vm, isNew: boolean): Promise<void> {
  const { connection, basics, machine, signal } = context;
  if (isConfigured(context, spec, vm)) return;
  const { template, network } = await resolvePlan(connection, spec, signal);
  // A kept clone may come from another template than the class's, and so have other vApp properties.
  const source = isNew ? template : await readTemplate(connection, { ref: vm.ref, path: vm.name }, signal);
  const { extraConfig, vAppConfig, vAppConfigRemoved } = deliveryFor(source, spec, bootOf(context, spec, machine.name));
  const configured = configuredMark(context, spec, vm);
  const marks = { ...marksFor(basics, machine.name), disks: completedMark(vm), configured };
  const config = {
    guestId: spec.guestId,
    // The CSI driver finds a volume in the guest by its disk's UUID.
    flags: { diskUuidEnabled: true },
    ...cpuChange(spec, source),
    memoryMB: spec.memory || undefined,
    deviceChange: [
      // A disk that is larger than the class now wants cannot shrink, and does no harm.
      bytesToGrow(vm.devices, spec) > 0 ? diskGrowth(vm.devices, spec) : undefined,
      isNew || isPluggedInto(vm.devices, network.backing) ? undefined : cardChange(vm.devices, network.backing),
    ],
    extraConfig: extraConfigOf({ ...extraConfig, ...spec.extraConfig }, marks),
    vAppConfig,
    vAppConfigRemoved,
    memoryReservationLockedToMax: spec.memoryReservationLockedToMax,
  };
  await ensureByTask(context, vm, {
    action: `configure ${vm.name}`,
    method: "ReconfigVM_Task",
    args: { spec: config },
    done: (now) => now?.marks.configured === configured,
  });
}

function configuredMark({ secret }: MachineContext, spec: Spec, { uuid }: Vm): string {
  return fingerprint(uuid, spec, secret.userData?.toString("base64"));
}

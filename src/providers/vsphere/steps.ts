/** Changes to one VM that are safe to cut off and repeat. */
import { DriverError } from "../../driver/errors.js";
import type { MachineCall } from "../../driver/provider.js";
import { lookForLateWrite } from "../../support/poll.js";
import type { Call } from "./api/session.js";
import type { VCenter } from "./api/vcenter.js";
import type { Vm } from "./api/vms.js";
import { mayHaveHappened, VimFault } from "./errors.js";

export interface Step {
  /** Completes "could not …", and says what the call is doing. */
  action: string;
  /** Whether the VM shows the change. It is given undefined for a VM that is gone. */
  done(vm: Vm | undefined): boolean;
  write(): Promise<unknown>;
}

/** Makes the change unless the VM shows it. If its answer is lost, or another got there first, the VM decides. */
export async function ensure(
  vcenter: VCenter,
  call: MachineCall,
  vm: Vm,
  { action, done, write }: Step,
): Promise<void> {
  if (done(vm)) return;
  call.progress(`asking vCenter to ${action}`);
  try {
    await write();
  } catch (caught) {
    const look = async (): Promise<true | undefined> =>
      done(await settled(vcenter, await vcenter.vms.read(vm.ref, call.signal), call.signal)) || undefined;
    if (VimFault.is(caught, "InvalidPowerState", "ManagedObjectNotFound") && (await look())) return;
    if (mayHaveHappened(caught) && (await lookForLateWrite(vcenter.context.clock, call.signal, look))) return;
    throw caught;
  }
}

/** `ensure` for a change that is a task of the VM. */
export function ensureByTask(
  vcenter: VCenter,
  call: MachineCall,
  vm: Vm,
  { done, ...task }: Omit<Call, "on"> & Pick<Step, "done">,
): Promise<void> {
  const write = (): Promise<unknown> => vcenter.tasks.run({ ...task, on: vm.ref }, call.signal);
  return ensure(vcenter, call, vm, { action: task.action, done, write });
}

/** The VM once its running tasks have ended, such as those of a driver that was killed. */
export async function settled(vcenter: VCenter, vm: Vm | undefined, signal: AbortSignal): Promise<Vm | undefined> {
  return vm && (await vcenter.tasks.settle(vm.recentTasks, signal)) ? vcenter.vms.read(vm.ref, signal) : vm;
}

/** For a VM whose marks and devices vCenter does not tell. */
export function unreadable({ name, connectionState }: Vm): DriverError {
  return connectionState === "connected"
    ? new DriverError("Unavailable", `vCenter is still making the VM ${name}`)
    : new DriverError(
        "FailedPrecondition",
        `the VM ${name} is ${connectionState}, so vCenter cannot read or change it`,
      );
}

/** Stands for the Machine in this process's memory. */
export function machineKey({ machine }: MachineCall): string {
  return `${machine.namespace}/${machine.name}`;
}

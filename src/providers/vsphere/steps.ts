/** Changes to one VM that are safe to cut off and repeat. */
import { DriverError, writeOnce } from "../../kit/index.js";
import type { Call } from "./api/session.js";
import type { Vm } from "./api/vms.js";
import type { ClassContext, MachineContext } from "./context.js";
import { VimError } from "./errors.js";

export interface Step {
  /** Completes "could not …", and says what the call is doing. */
  action: string;
  /** Whether the VM shows the change. It is given undefined for a VM that is gone. */
  done(vm: Vm | undefined): boolean;
  write(): Promise<unknown>;
}

/** Makes the change unless the VM shows it. If its answer is lost, or another got there first, the VM decides. */
export async function ensure(context: MachineContext, vm: Vm, { action, done, write }: Step): Promise<void> {
  if (done(vm)) return;
  context.progress(`asking vCenter to ${action}`);
  await writeOnce(context, {
    send: write,
    find: async () => done(await afterRunningTasks(context, await context.connection.vms.read(vm.ref, context.signal))),
    mayBeDone: (caught) => VimError.is(caught, "InvalidPowerState", "ManagedObjectNotFound"),
  });
}

/** `ensure` for a change that is a task of the VM. */
export function ensureByTask(
  context: MachineContext,
  vm: Vm,
  { done, ...task }: Omit<Call, "on"> & Pick<Step, "done">,
): Promise<void> {
  const write = (): Promise<unknown> => context.connection.tasks.run({ ...task, on: vm.ref }, context.signal);
  return ensure(context, vm, { action: task.action, done, write });
}

/** The VM once its running tasks have ended, such as those of a driver that was killed. */
export async function afterRunningTasks(
  { connection, signal }: ClassContext,
  vm: Vm | undefined,
): Promise<Vm | undefined> {
  return vm && (await connection.tasks.awaitEarlier(vm.recentTasks, signal)) ? connection.vms.read(vm.ref, signal) : vm;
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

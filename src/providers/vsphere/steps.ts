/** Changes to one VM that are safe to interrupt and repeat. */
import { DriverError, writeOnce } from "../../kit/index.js";
import type { Call } from "./api/session.js";
import type { Vm } from "./api/vms.js";
import type { ClassContext, MachineContext } from "./context.js";
import { VimError } from "./errors.js";

export interface Step {
  /** The action, for progress and error messages. It completes "could not …". */
  action: string;
  /** Whether the VM already has the change. `vm` is undefined if the VM no longer exists. */
  done(vm: Vm | undefined): boolean;
  write(): Promise<unknown>;
}

/**
 * Makes the change unless the VM already has it. If the response is lost, or somebody else made the change first, this
 * reads the VM again to learn the outcome.
 */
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

/** Waits for the VM's running tasks, such as those of a driver that was killed, and returns the VM as it is then. */
export async function afterRunningTasks(
  { connection, signal }: ClassContext,
  vm: Vm | undefined,
): Promise<Vm | undefined> {
  return vm && (await connection.tasks.awaitEarlier(vm.recentTasks, signal)) ? connection.vms.read(vm.ref, signal) : vm;
}

/** Builds the error for a VM whose ownership marks and devices vCenter cannot report. */
export function unreadable({ name, connectionState }: Vm): DriverError {
  return connectionState === "connected"
    ? new DriverError("Unavailable", `vCenter is still making the VM ${name}`)
    : new DriverError(
        "FailedPrecondition",
        `the VM ${name} is ${connectionState}, so vCenter cannot read or change it`,
      );
}

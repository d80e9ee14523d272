import { DriverError, waitFor } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import { startOf } from "./api/tasks.js";
import { change } from "./change.js";
import type { MachineContext } from "./context.js";
import type { Vm } from "./ownership.js";

/**
 * Under HA, a start or stop task only queues a request, which the HA manager carries out later. We wait this long for
 * it.
 */
const HA_TIMEOUT_MS = 3 * MINUTE;

export function start(context: MachineContext, vm: Vm): Promise<void> {
  return context.connection.unstarted.starting(context.machine, () => switchTo(context, vm, "start"));
}

/** Whether this process cloned the VM, and saw each of its own attempts to start it fail for lack of capacity. */
export function isUnstarted({ connection, machine }: MachineContext, vm: Vm): boolean {
  const clone = connection.unstarted.of(machine);
  return clone?.uuid === vm.marks.uuid && clone.node === vm.node;
}

/**
 * Whether no guest has ever run on the VM's disks. Only then may a kept VM be deleted while its Machine still exists.
 */
export async function hasNeverRun(context: MachineContext, vm: Vm): Promise<boolean> {
  const { connection, machine, signal } = context;
  const clone = connection.unstarted.of(machine);
  if (machine.providerID || !clone || !isUnstarted(context, vm)) return false;
  return (
    !(await connection.isRunning(vm, signal)) && !(await connection.tasks.hasStarted(vm, startOf(clone.upid), signal))
  );
}

/**
 * Stops the VM without a guest shutdown. The controller has already drained the node, and a guest can ignore a
 * shutdown.
 */
export function stop(context: MachineContext, vm: Vm): Promise<void> {
  return switchTo(context, vm, "stop");
}

/**
 * Throws if the VM is locked. Call it after running clone tasks have ended: a `clone` lock is then left over from a
 * crash.
 */
export function refuseIfLocked({ vmid, node, config: { lock } }: Vm): void {
  // A hibernated VM can be started and destroyed.
  if (!lock || lock === "suspended") return;
  if (lock !== "clone") throw new DriverError("Unavailable", `VM ${vmid} is locked (${lock})`);
  const remedy = `unless a clone of it is running, run "qm unlock ${vmid}" on node ${node}`;
  throw new DriverError("FailedPrecondition", `VM ${vmid} is locked (clone), which only root can undo: ${remedy}`);
}

async function switchTo(context: MachineContext, vm: Vm, action: "start" | "stop"): Promise<void> {
  const { connection, signal } = context;
  const what = `the ${action} of VM ${vm.vmid}`;
  const isDone = async (): Promise<boolean> => (await connection.isRunning(vm, signal)) === (action === "start");
  let upid = "";
  const send = async (): Promise<string> => {
    upid = await connection.power(vm, action, signal);
    return upid;
  };
  await change(context, { what, vm, send, isDone });
  if (upid.includes(`:ha${action}:`))
    await waitFor(context, { what, timeoutMs: HA_TIMEOUT_MS, read: isDone, isDone: Boolean });
}

import { DriverError } from "../../driver/errors.js";
import { MINUTE } from "../../support/clock.js";
import { poll } from "../../support/poll.js";
import { troubleOf } from "./errors.js";
import { change, type MachineJob, ownerOf } from "./job.js";
import type { Vm } from "./ownership.js";

/** Under HA the task only files a request, which the HA manager picks up in a later round. */
const HA_TIMEOUT_MS = 3 * MINUTE;

export function start(job: MachineJob, vm: Vm): Promise<void> {
  const isRefusal = (caught: unknown): boolean => ["noMemory", "noSpace"].includes(troubleOf(caught) ?? "");
  return job.unstarted.starting(ownerOf(job), () => switchTo(job, vm, "start"), isRefusal);
}

/** The proof that lets a kept VM go without its Machine's order: no guest has run on its disks. */
export async function hasNeverRun(job: MachineJob, vm: Vm): Promise<boolean> {
  const { api, signal } = job;
  const clone = job.unstarted.of(ownerOf(job));
  if (job.machine.providerID || clone?.uuid !== vm.marks.uuid) return false;
  return !(await api.isRunning(vm, signal)) && !(await api.tasks.hasStarted(vm, clone.upid, signal));
}

/** Cuts the power. The controller has drained the node, and a guest can ignore a shutdown. */
export function stop(job: MachineJob, vm: Vm): Promise<void> {
  return switchTo(job, vm, "stop");
}

/** Call it once running clones have ended: a clone's lock is then one that a crashed host left behind. */
export function refuseIfLocked({ vmid, node, config: { lock } }: Vm): void {
  // A hibernated VM can be started and destroyed.
  if (!lock || lock === "suspended") return;
  if (lock !== "clone") throw new DriverError("Unavailable", `VM ${vmid} is locked (${lock})`);
  const remedy = `unless a clone of it is running, run "qm unlock ${vmid}" on node ${node}`;
  throw new DriverError("FailedPrecondition", `VM ${vmid} is locked (clone), which only root can undo: ${remedy}`);
}

async function switchTo(job: MachineJob, vm: Vm, action: "start" | "stop"): Promise<void> {
  const { api, signal } = job;
  const what = `the ${action} of VM ${vm.vmid}`;
  const isDone = async (): Promise<boolean> => (await api.isRunning(vm, signal)) === (action === "start");
  let upid = "";
  const send = async (): Promise<string> => {
    upid = await api.power(vm, action, signal);
    return upid;
  };
  await change(job, { what, send, isDone });
  if (!upid.includes(`:ha${action}:`)) return;
  await poll({ clock: api.clock, signal, timeoutMs: HA_TIMEOUT_MS, what }, async () => (await isDone()) || undefined);
}

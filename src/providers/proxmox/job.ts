import type { ClassCall, MachineCall } from "../../driver/provider.js";
import { lookForLateWrite } from "../../support/poll.js";
import type { UnstartedClones } from "../../support/unstarted-clones.js";
import type { Api } from "./api/client.js";
import { ProxmoxError, troubleOf } from "./errors.js";
import type { Ledger } from "./ledger.js";
import type { Scope } from "./ownership.js";

/** A call, with the cluster that it is about. */
export interface ClassJob extends ClassCall {
  api: Api;
  ledger: Ledger;
  scope: Scope;
  /** By `ownerOf`: the VM's UUID, and its clone's task. */
  unstarted: UnstartedClones<{ uuid: string; upid: string }>;
}

export interface MachineJob extends ClassJob, MachineCall {}

/** Stands for the Machine in this process's memory. */
export function ownerOf({ scope, machine }: MachineJob): string {
  return [scope.namespace, scope.region, scope.cluster, scope.role, machine.name].join("\n");
}

export interface Change {
  /** Such as "the start of VM 100". */
  what: string;
  /** Returns the UPID, if the write has a task. */
  send(): Promise<string | undefined>;
  isDone(): Promise<boolean>;
}

/**
 * Sends a write once and waits for its task. If its answer is lost or it fails, its effect decides.
 * Returns the task's UPID, if that succeeded.
 */
export async function change(job: MachineJob, { what, send, isDone }: Change): Promise<string | undefined> {
  const { api, signal } = job;
  job.progress(`waiting for ${what}`);
  try {
    const upid = await send();
    if (upid) await api.tasks.finish(upid, what, signal);
    return upid;
  } catch (error) {
    if (troubleOf(error) === "lost") {
      if (await lookForLateWrite(api.clock, signal, async () => (await isDone()) || undefined)) return undefined;
    } else if (error instanceof ProxmoxError) {
      // The task of a call that was cut off may have got there first.
      if (await isDone().catch(() => false)) return undefined;
    }
    throw error;
  }
}

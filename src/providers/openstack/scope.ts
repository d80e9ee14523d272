/** A call together with the cloud that it reaches and the marks that say what is ours there. */
import type { ClassCall, MachineCall } from "../../driver/provider.js";
import { type Clock, MINUTE } from "../../support/clock.js";
import { type Pace, poll } from "../../support/poll.js";
import type { Cloud } from "./api/cloud.js";
import type { Marks, Target } from "./ownership.js";
import type { Identity } from "./spec.js";

/** As long as upstream waits, and as long as Gardener's default creation timeout. */
const WAIT_MS = 20 * MINUTE;

export interface ClassScope extends ClassCall {
  clock: Clock;
  cloud: Cloud;
  identity: Identity;
  marks: Marks;
}

export interface MachineScope extends ClassScope, MachineCall {
  /** Of the Machine, and so of its server, port and volume. */
  name: string;
  target: Target;
}

/** Reports the wait, and looks until `look` returns something. */
export function waitFor<T>(
  { clock, signal, progress }: MachineScope,
  what: string,
  pace: Pace | undefined,
  look: () => Promise<T | undefined>,
): Promise<T> {
  progress(`waiting for ${what}`);
  return poll({ clock, signal, timeoutMs: WAIT_MS, what, ...(pace && { pace }) }, look);
}

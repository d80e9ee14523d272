import { type Clock, MINUTE } from "../support/clock.js";
import { LATE_WRITE_MS, type Pace, poll } from "../support/poll.js";

/** As long as Gardener's default creation timeout. */
const TIMEOUT_MS = 20 * MINUTE;

/** A call's context is one. */
export interface Waiter {
  clock: Clock;
  signal: AbortSignal;
  progress?: (step: string) => void;
}

export interface Wait<State> {
  /** Completes "waiting for …". */
  what: string;
  read(): Promise<State>;
  isDone(state: State): boolean;
  /** The resource's own failure. It ends the wait too, so the caller looks at the state that it gets. */
  hasFailed?: (state: State) => boolean;
  /** The state before the write. A failure that it showed already counts only if the write does not clear it soon. */
  before?: State;
  pace?: Pace | undefined;
  /** Default 20 minutes. */
  timeoutMs?: number;
}

/** The first state that is done or has failed. Past the deadline the call ends with DeadlineExceeded. */
export async function waitFor<State>({ clock, signal, progress }: Waiter, wait: Wait<State>): Promise<State> {
  const { what, read, isDone, hasFailed = () => false, before, pace, timeoutMs = TIMEOUT_MS } = wait;
  progress?.(`waiting for ${what}`);
  let mayBeOldUntil = before !== undefined && hasFailed(before) ? clock.now() + LATE_WRITE_MS : 0;
  const end = await poll({ clock, signal, timeoutMs, what, ...(pace && { pace }) }, async () => {
    const askedAt = clock.now();
    const state = await read();
    if (isDone(state)) return { state };
    if (!hasFailed(state)) mayBeOldUntil = 0;
    return hasFailed(state) && askedAt >= mayBeOldUntil ? { state } : undefined;
  });
  return end.state;
}

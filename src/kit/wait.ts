import { type Clock, MINUTE } from "../support/clock.js";
import { LATE_WRITE_MS, type Pace, poll } from "../support/poll.js";

/** As long as Gardener's default creation timeout. */
const TIMEOUT_MS = 20 * MINUTE;

/**
 * What `waitFor` and `writeOnce` need from a call. The context that a provider's function gets can be passed as it is.
 */
export interface Waiter {
  clock: Clock;
  signal: AbortSignal;
  progress?: (step: string) => void;
}

/** Tells `waitFor` what to poll, and when to stop. */
export interface Wait<State> {
  /** What is awaited, such as "volume 1f3a…". It completes "waiting for …" in progress and error messages. */
  what: string;
  /** Reads the resource's current state from the cloud. If it throws, the wait ends with that error. */
  read(): Promise<State>;
  isDone(state: State): boolean;
  /** Whether the resource is in a failed state. That ends the wait without an error, so check the returned state. */
  hasFailed?: (state: State) => boolean;
  /**
   * The state before the write that is being awaited. If it was already a failed state, the wait ignores failed states
   * for up to 10 s, which gives the write time to clear the old failure.
   */
  before?: State;
  /**
   * An object, at first empty, that all waits of one kind share. The waits record in it how long they take, and poll
   * less often accordingly. With it, the first read comes after a pause.
   */
  pace?: Pace | undefined;
  /** How long to wait at most. Default: 20 minutes. */
  timeoutMs?: number;
}

/**
 * Polls a cloud resource until it is done or has failed, and returns that state. The pauses grow as the wait goes on.
 * If the timeout passes first, it throws an error that fails the call with DeadlineExceeded.
 */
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

import { brand } from "./brand.js";
import { type Clock, SECOND } from "./clock.js";
import { formatDuration } from "./duration.js";

/** A write whose answer was lost can take seconds to show in the cloud's lists. */
export const LATE_WRITE_MS = 10 * SECOND;

const MIN_INTERVAL_MS = SECOND / 2;
const MAX_INTERVAL_MS = 8 * SECOND;
/** Failures come sooner than successes, so what was learned from successes skips no more than this. */
const MAX_SKIP_MS = 2 * SECOND;
/**
 * For each other wait. In a wave some wait is always young, and would keep the shared poll at its fastest while the
 * cloud is busiest.
 */
const CROWD_STEP_MS = SECOND;

export class WaitTimeout extends Error {}

brand(WaitTimeout, "WaitTimeout");

/** Calls that go through the same waits, though not all at the same time. */
export interface Crowd {
  readonly size: number;
}

/** How long one kind of operation has been taking on one cloud. `poll` reads and updates it. */
export interface Pace {
  expectedMs?: number;
  /** The waits that are under way. */
  waits?: number;
  /** Counts in place of the waits, if it is larger. */
  crowd?: Crowd;
}

export interface PollOptions {
  clock: Clock;
  signal: AbortSignal;
  timeoutMs: number;
  /** Completes "waited 20m for …". */
  what: string;
  /** With a pace, the first look comes after a pause: use it right after starting the operation. */
  pace?: Pace;
}

/**
 * Looks until `look` returns something, less often the longer it takes and the more wait with it.
 * Throws WaitTimeout at the deadline.
 */
export async function poll<T>(options: PollOptions, look: () => Promise<T | undefined>): Promise<T> {
  const { pace = {} } = options;
  pace.waits = (pace.waits ?? 0) + 1;
  const result = await pollUntilDeadline(options, look).finally(() => {
    pace.waits = (pace.waits ?? 1) - 1;
  });
  if (result === undefined) throw new WaitTimeout(`waited ${formatDuration(options.timeoutMs)} for ${options.what}`);
  return result;
}

/** Looks for the effect of a write whose answer was lost. Undefined means that the write did not happen. */
export function lookForLateWrite<T>(
  clock: Clock,
  signal: AbortSignal,
  look: () => Promise<T | undefined>,
): Promise<T | undefined> {
  return pollUntilDeadline({ clock, signal, timeoutMs: LATE_WRITE_MS }, look);
}

/** Waits for the next moment at which a wait would look that has this many others beside it. */
export function awaitSharedLook(clock: Clock, signal: AbortSignal, others: number): Promise<void> {
  const grid = gridOf(others * CROWD_STEP_MS);
  return clock.sleep(grid - (clock.now() % grid), signal);
}

async function pollUntilDeadline<T>(
  { clock, signal, timeoutMs, pace }: Omit<PollOptions, "what">,
  look: () => Promise<T | undefined>,
): Promise<T | undefined> {
  const began = clock.now();
  const pause = (): Promise<void> => clock.sleep(pauseMs(clock.now(), began, pace), signal);
  if (pace) await pause();
  for (;;) {
    // Taken before the look, so that the last look begins after the deadline.
    const elapsed = clock.now() - began;
    const result = await look();
    // The expectation falls at once and rises slowly: one busy spell must not slow every later wait.
    if (result !== undefined && pace) pace.expectedMs = Math.min(elapsed, (pace.expectedMs ?? elapsed) * 1.1);
    if (result !== undefined || elapsed >= timeoutMs) return result;
    await pause();
  }
}

/** Pauses end on a grid of the clock, so that concurrent waits look at the same moment and can share a request. */
function pauseMs(now: number, began: number, pace: Pace | undefined): number {
  const elapsed = now - began;
  const skip = Math.min((pace?.expectedMs ?? 0) * 0.7 - elapsed, MAX_SKIP_MS);
  const crowd = (Math.max(pace?.waits ?? 1, pace?.crowd?.size ?? 1) - 1) * CROWD_STEP_MS;
  const grid = gridOf(Math.max(skip, crowd, elapsed / 5));
  return Math.ceil((now + grid / 2) / grid) * grid - now;
}

/** Powers of two, so that each moment of a slow grid is one of every faster grid. */
function gridOf(wantedMs: number): number {
  const bounded = Math.min(Math.max(wantedMs, MIN_INTERVAL_MS), MAX_INTERVAL_MS);
  return MIN_INTERVAL_MS * 2 ** Math.floor(Math.log2(bounded / MIN_INTERVAL_MS));
}

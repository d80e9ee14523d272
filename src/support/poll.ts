import { brand } from "./brand.js";
import { type Clock, SECOND } from "./clock.js";
import { formatDuration } from "./duration.js";

/** A write whose answer was lost can take seconds to show in the cloud's lists. */
export const LATE_WRITE_MS = 10 * SECOND;

const MIN_INTERVAL_MS = SECOND / 2;
const MAX_INTERVAL_MS = 8 * SECOND;
/**
 * The longest pause that the expected duration can cause. That duration is learned from successes, and a failure can
 * come much sooner.
 */
const MAX_SKIP_MS = 2 * SECOND;
/**
 * Each further concurrent wait lengthens the polling interval by this much. When many machines are created at once,
 * some wait has always just begun, and would keep the shared poll at its fastest while the cloud is busiest.
 */
const CROWD_STEP_MS = SECOND;

export class WaitTimeout extends Error {}

brand(WaitTimeout, "WaitTimeout");

/** A group of running calls that go through the same waits, though not all at the same time. */
export interface Crowd {
  readonly size: number;
}

/** Shared by all waits for one kind of operation on one cloud. The waits read and update it to time their polls. */
export interface Pace {
  /** How long the operation is expected to take, judging by the earlier waits. */
  expectedMs?: number;
  /** The number of waits that are running. */
  waits?: number;
  /** If this group is larger than `waits`, its size is used to slow the polling instead. */
  crowd?: Crowd;
}

export interface PollOptions {
  clock: Clock;
  signal: AbortSignal;
  timeoutMs: number;
  /** What is awaited. It completes the error message "waited 20m for …". */
  what: string;
  /** With a pace, the first poll comes after a pause, so pass one only right after starting the operation. */
  pace?: Pace;
}

/**
 * Calls `look` until it returns something other than undefined, and throws WaitTimeout at the deadline. The pauses grow
 * with the time that has passed and with the number of concurrent waits.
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

/** Polls for the effect of a write whose response was lost. Returns undefined if none shows within LATE_WRITE_MS. */
export function lookForLateWrite<T>(
  clock: Clock,
  signal: AbortSignal,
  look: () => Promise<T | undefined>,
): Promise<T | undefined> {
  return pollUntilDeadline({ clock, signal, timeoutMs: LATE_WRITE_MS }, look);
}

/** Sleeps until the next moment at which a wait with `others` concurrent waits would poll, to share their request. */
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
    // Measured before the look, so that the last look begins after the deadline.
    const elapsed = clock.now() - began;
    const result = await look();
    // The expected duration falls at once but rises slowly, so that one busy spell does not slow every later wait.
    if (result !== undefined && pace) pace.expectedMs = Math.min(elapsed, (pace.expectedMs ?? elapsed) * 1.1);
    if (result !== undefined || elapsed >= timeoutMs) return result;
    await pause();
  }
}

/** Pauses end at multiples of an interval (the grid), so that concurrent waits poll together and share a request. */
function pauseMs(now: number, began: number, pace: Pace | undefined): number {
  const elapsed = now - began;
  const skip = Math.min((pace?.expectedMs ?? 0) * 0.7 - elapsed, MAX_SKIP_MS);
  const crowd = (Math.max(pace?.waits ?? 1, pace?.crowd?.size ?? 1) - 1) * CROWD_STEP_MS;
  const grid = gridOf(Math.max(skip, crowd, elapsed / 5));
  return Math.ceil((now + grid / 2) / grid) * grid - now;
}

/** Rounds an interval down to the minimum times a power of two, so that slow polls coincide with faster ones. */
function gridOf(wantedMs: number): number {
  const bounded = Math.min(Math.max(wantedMs, MIN_INTERVAL_MS), MAX_INTERVAL_MS);
  return MIN_INTERVAL_MS * 2 ** Math.floor(Math.log2(bounded / MIN_INTERVAL_MS));
}

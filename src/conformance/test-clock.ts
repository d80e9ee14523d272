import type { Clock } from "../support/clock.js";

export interface TestClock extends Clock {
  /** Jumps ahead, and wakes every sleeper whose time has come. */
  advance(ms: number): void;
}

/**
 * Time that passes only while someone sleeps: a moment after the last sleep began, it jumps to the first wake-up.
 * Waits of minutes thus take milliseconds, and a slow machine makes no deadline pass.
 */
export function createTestClock(start: number = Date.UTC(2030, 0, 1)): TestClock {
  let now = start;
  let timer: NodeJS.Timeout | undefined;
  const sleepers = new Set<{ time: number; wake(): void }>();

  function advance(ms: number): void {
    now += ms;
    for (const sleeper of [...sleepers].sort((a, b) => a.time - b.time)) if (sleeper.time <= now) sleeper.wake();
    schedule();
  }

  function schedule(): void {
    clearTimeout(timer);
    if (sleepers.size === 0) return;
    const gap = Math.min(...[...sleepers].map(({ time }) => time)) - now;
    // A few real milliseconds let requests that are on a socket come back before time moves far.
    timer = setTimeout(() => advance(Math.max(gap, 0)), gap < 100 ? 1 : 4);
  }

  return {
    now: () => now,
    advance,
    sleep: (ms, signal) =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const end = (settle: () => void): void => {
          sleepers.delete(sleeper);
          signal?.removeEventListener("abort", abort);
          settle();
        };
        const abort = (): void => {
          end(() => reject(signal?.reason));
          schedule();
        };
        const sleeper = { time: now + ms, wake: (): void => end(resolve) };
        signal?.addEventListener("abort", abort);
        sleepers.add(sleeper);
        schedule();
      }),
  };
}

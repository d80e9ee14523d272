import { onTestFinished, vi } from "vitest";
import type { Clock } from "../../src/support/clock.js";

export interface ManualClock extends Clock {
  /** Wakes each sleeper at its own time, and lets it run until it sleeps again. */
  advance(ms: number): Promise<unknown>;
}

/** Time that stands still until the test moves it, for code that does no I/O. It starts at 0. */
export function useManualClock(): ManualClock {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  return {
    now: () => Date.now(),
    advance: (ms) => vi.advanceTimersByTimeAsync(ms),
    sleep: (ms, signal) =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const abort = () => reject(signal?.reason);
        signal?.addEventListener("abort", abort);
        setTimeout(() => resolve(signal?.removeEventListener("abort", abort)), ms);
      }),
  };
}

import { setImmediate as nextTurn } from "node:timers/promises";
import type { Clock } from "../../src/support/clock.js";

/**
 * Time that jumps from one wake-up to the next, each only when all that the last one started has come to rest.
 * Unlike the test clock it sets no real timer, so the order of events is the same on every run and on any machine.
 */
export class EventClock implements Clock {
  #now = Date.UTC(2030, 0, 1);
  /** Soonest first; equal times in order of arrival. */
  readonly #sleepers: { time: number; wake(): void }[] = [];
  #busy = 0;
  #onRest: (() => void) | undefined;

  now = () => this.#now;

  sleep = (ms: number, signal?: AbortSignal) =>
    new Promise<void>((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => {
        this.#sleepers.splice(this.#sleepers.indexOf(sleeper), 1);
        reject(signal?.reason);
      };
      const sleeper = {
        time: this.#now + Math.max(ms, 0),
        wake() {
          signal?.removeEventListener("abort", abort);
          resolve();
        },
      };
      signal?.addEventListener("abort", abort, { once: true });
      this.#sleepers.splice(this.#sleepers.findLastIndex(({ time }) => time <= sleeper.time) + 1, 0, sleeper);
    });

  /** Time stands still during `work`, which waits for something real, such as a socket. */
  stoppedFor<T>(work: Promise<T>): Promise<T> {
    return this.#counting(1, work);
  }

  /** Inside `stoppedFor`, lets time pass during `work`. */
  runningFor<T>(work: Promise<T>): Promise<T> {
    return this.#counting(-1, work);
  }

  /** Moves time until `main` has ended. Whoever still sleeps then never wakes. */
  async run<T>(main: Promise<T>): Promise<T> {
    let ended = false;
    void Promise.allSettled([main]).then(() => {
      ended = true;
    });
    for (;;) {
      await nextTurn();
      if (this.#busy > 0) {
        await new Promise<void>((resolve) => {
          this.#onRest = resolve;
        });
        continue;
      }
      if (ended) return main;
      const next = this.#sleepers.shift();
      if (!next) throw new Error("deadlock: nothing runs and nobody sleeps");
      this.#now = next.time;
      next.wake();
    }
  }

  #counting<T>(change: number, work: Promise<T>): Promise<T> {
    this.#count(change);
    return work.finally(() => this.#count(-change));
  }

  #count(change: number) {
    this.#busy += change;
    if (this.#busy <= 0) this.#onRest?.();
  }
}

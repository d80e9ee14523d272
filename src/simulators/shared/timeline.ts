import type { Clock } from "../../support/clock.js";

/**
 * Schedules a simulated cloud's background work. Nothing runs on a timer: `catchUp` runs all work that is due before
 * the cloud is read. A simulator therefore behaves the same on any clock, and never keeps a process alive.
 */
export class Timeline {
  readonly #clock: Clock;
  /** Soonest first; equal times in order of arrival. */
  readonly #events: { time: number; run: () => void }[] = [];
  #eventTime: number | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The current time. While an event runs, it is the time at which that event was due. */
  now(): number {
    return this.#eventTime ?? this.#clock.now();
  }

  after(ms: number, run: () => void): void {
    const time = this.now() + ms;
    this.#events.splice(this.#events.findLastIndex((event) => event.time <= time) + 1, 0, { time, run });
  }

  catchUp(): void {
    if (this.#eventTime !== undefined) return;
    for (let next = this.#events[0]; next && next.time <= this.#clock.now(); next = this.#events[0]) {
      this.#events.shift();
      this.#eventTime = next.time;
      try {
        next.run();
      } finally {
        this.#eventTime = undefined;
      }
    }
  }
}

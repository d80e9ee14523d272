import type { Clock } from "../support/clock.js";
import { LATE_WRITE_MS } from "../support/poll.js";

/**
 * A write that was cut off, by a crash or a cancellation, can still land a few seconds later. Looking for the Machine's
 * resources before then would miss it, so that a create makes a second one or a delete leaves it behind.
 */
export class LateWrites {
  readonly #clock: Clock;
  readonly #startedAt: number;
  readonly #cutOffAt = new Map<string, number>();

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#startedAt = clock.now();
  }

  cutOff(machine: string): void {
    const now = this.#clock.now();
    for (const [other, time] of this.#cutOffAt) if (time + LATE_WRITE_MS < now) this.#cutOffAt.delete(other);
    this.#cutOffAt.set(machine, now);
  }

  /** Waits until no earlier write for this Machine can still be on its way. */
  async waitOut(machine: string, createdAt: number | undefined, signal: AbortSignal): Promise<void> {
    const olderThanUs = createdAt !== undefined && createdAt < this.#startedAt;
    const since = this.#cutOffAt.get(machine) ?? (olderThanUs ? this.#startedAt : Number.NEGATIVE_INFINITY);
    const remainingMs = since + LATE_WRITE_MS - this.#clock.now();
    if (remainingMs > 0) await this.#clock.sleep(remainingMs, signal);
  }
}

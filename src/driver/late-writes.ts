import { DriverError } from "../kit/errors.js";
import type { Clock } from "../support/clock.js";
import { LATE_WRITE_MS } from "../support/poll.js";
import type { Tenure } from "./tenure.js";

/**
 * A write that was cut off, by a crash or a cancellation, can still land a few seconds later. Looking for the Machine's
 * resources before then would miss it, so that a create makes a second one or a delete leaves it behind. And a
 * delete that overtakes it frees the server's ID, so that it may strike the next server with that ID.
 */
export class LateWrites {
  readonly #clock: Clock;
  readonly #tenure: Tenure;
  readonly #cutOffAt = new Map<string, number>();

  constructor(clock: Clock, tenure: Tenure) {
    this.#clock = clock;
    this.#tenure = tenure;
  }

  cutOff(machine: string): void {
    const now = this.#clock.now();
    for (const [other, time] of this.#cutOffAt) if (time + LATE_WRITE_MS < now) this.#cutOffAt.delete(other);
    this.#cutOffAt.set(machine, now);
  }

  /** Runs work that writes to the cloud, and records if it ends while a write may still take effect. */
  async watch<T>(machine: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (caught) {
      if (DriverError.from(caught).outcomeUnknown || signal.aborted) this.cutOff(machine);
      throw caught;
    }
  }

  /** The time after which no earlier write for this Machine, by this or an earlier process, can still take effect. */
  landedBy(machine: string, createdAt: number | undefined): number {
    const handedOverAt = this.#tenure.predecessorEndedBy();
    const inherited = createdAt !== undefined && createdAt < handedOverAt;
    return (this.#cutOffAt.get(machine) ?? (inherited ? handedOverAt : Number.NEGATIVE_INFINITY)) + LATE_WRITE_MS;
  }

  async waitOut(machine: string, createdAt: number | undefined, signal: AbortSignal): Promise<void> {
    const remainingMs = this.landedBy(machine, createdAt) - this.#clock.now();
    if (remainingMs > 0) await this.#clock.sleep(remainingMs, signal);
  }
}

import { type Clock, SECOND } from "../support/clock.js";

/** A leader that cannot renew its lease ends 5 s before another can take it, by MCM's defaults. */
const HANDOVER_MS = 5 * SECOND;

/**
 * Since when the Machines are this driver's. One that waits for the leader election runs long before that, while
 * another driver still serves them. Creation times are cut to whole seconds, so in doubt a Machine counts as older.
 */
export class Tenure {
  readonly #clock: Clock;
  readonly #startedAt: number;
  #firstCallAt: number | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#startedAt = clock.now();
  }

  noteCall(): void {
    this.#firstCallAt ??= this.#clock.now();
  }

  isBeforeFirstCall(createdAt: number | undefined): boolean {
    return createdAt !== undefined && createdAt < (this.#firstCallAt ?? this.#clock.now());
  }

  /** The latest time at which another driver can have sent a write. */
  predecessorEndedBy(): number {
    return Math.max(this.#startedAt, (this.#firstCallAt ?? this.#clock.now()) - HANDOVER_MS);
  }
}

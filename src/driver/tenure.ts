import { type Clock, SECOND } from "../support/clock.js";

/** With MCM's defaults, a leader that cannot renew its lease exits 5 s before another can take the lease. */
const HANDOVER_MS = 5 * SECOND;

/**
 * Tracks since when this process has served the Machines. That can be long after its start, because a replica that
 * waits for the leader election runs while another still serves them. Kubernetes rounds creation times down to whole
 * seconds, so in doubt a Machine counts as older.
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

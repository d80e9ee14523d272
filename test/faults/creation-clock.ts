/** A Machine's creation timeout, as the controller reads it and the bridge raises it. */
import { MINUTE } from "../../src/support/clock.js";

/** The controller asks about a waiting Machine this often. */
export const ASK_MS = MINUTE;

export interface Timeouts {
  creationTimeoutMs: number;
  /** `--resource-exhausted-timeout` */
  maxWaitMs: number;
}

export class CreationClock {
  readonly #timeoutMs: number;
  readonly #latest: number;
  #deadline: number;

  constructor(createdAt: number, { creationTimeoutMs, maxWaitMs }: Timeouts) {
    this.#timeoutMs = creationTimeoutMs;
    this.#deadline = createdAt + creationTimeoutMs;
    this.#latest = this.#deadline + maxWaitMs;
  }

  /** The driver has told the Machine to wait. */
  stop(now: number) {
    if (this.#deadline >= now + ASK_MS + this.#timeoutMs) return;
    this.#deadline = Math.max(this.#deadline, Math.min(now + 1.5 * this.#timeoutMs, this.#latest));
  }

  isOver(now: number): boolean {
    return now > this.#deadline;
  }
}

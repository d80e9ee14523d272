import { type Clock, MINUTE } from "../support/clock.js";

/** Several of the orphan collector's periods. A part outlasts its last sighting only if the class that saw it is gone. */
const FORGET_AFTER_MS = 180 * MINUTE;

/** The parts that lists have left out for want of proof. Several classes can see the same part, which counts once. */
export class UnprovenParts {
  readonly #clock: Clock;
  readonly #parts = new Map<string, { provider: string; seenBy: string; seenAt: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Takes all that one class's list has left out. Returns the IDs that are new. */
  update(provider: string, seenBy: string, ids: string[]): Set<string> {
    const seenAt = this.#clock.now();
    const fresh = new Set(ids.filter((id) => !this.#parts.has(id)));
    for (const [id, part] of this.#parts) {
      if (part.seenBy === seenBy || part.seenAt < seenAt - FORGET_AFTER_MS) this.#parts.delete(id);
    }
    for (const id of ids) this.#parts.set(id, { provider, seenBy, seenAt });
    return fresh;
  }

  has(id: string): boolean {
    return this.#parts.has(id);
  }

  /** The provider of each part. */
  providers(): string[] {
    return [...this.#parts.values()].map(({ provider }) => provider);
  }
}

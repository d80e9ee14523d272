import { type Clock, MINUTE } from "../support/clock.js";

/** Several of the orphan collector's periods. What has not been seen for so long was seen by a class that is gone. */
export const UNSEEN_MS = 180 * MINUTE;

/** Things in the cloud that lists keep showing. Several classes can see the same one, which counts once. */
export class Sightings {
  readonly #clock: Clock;
  readonly #seen = new Map<string, { provider: string; seenBy: string; seenAt: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Takes all that one class's list has shown. Returns the IDs that are new. */
  update(provider: string, seenBy: string, ids: string[]): Set<string> {
    const fresh = new Set(ids.filter((id) => !this.#seen.has(id)));
    for (const [id, one] of this.#seen) if (one.seenBy === seenBy) this.#seen.delete(id);
    for (const id of ids) this.add(provider, seenBy, id);
    this.#forgetOld();
    return fresh;
  }

  add(provider: string, seenBy: string, id: string): void {
    this.#seen.set(id, { provider, seenBy, seenAt: this.#clock.now() });
  }

  delete(id: string): void {
    this.#seen.delete(id);
  }

  has(id: string): boolean {
    return this.#seen.has(id);
  }

  count(provider: string): number {
    this.#forgetOld();
    return [...this.#seen.values()].filter((one) => one.provider === provider).length;
  }

  #forgetOld(): void {
    const before = this.#clock.now() - UNSEEN_MS;
    for (const [id, { seenAt }] of this.#seen) if (seenAt < before) this.#seen.delete(id);
  }
}

import { type Clock, MINUTE } from "../support/clock.js";

/** Several periods of MCM's orphan collector. A class that has had no call for this long is taken to be deleted. */
export const UNSEEN_MS = 180 * MINUTE;

/** The IDs of cloud resources that lists keep showing. A resource that several classes list counts once. */
export class Sightings {
  readonly #clock: Clock;
  readonly #seen = new Map<string, { provider: string; seenBy: string; seenAt: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Replaces what the class `seenBy` has listed with `ids`. Returns the IDs that were not known before. */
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

import type { Runtime } from "../../kit/index.js";
import { type Cache, createCache } from "../../support/cache.js";

/** What the calls of one connection look up once and share for a while. A look-up that fails is not remembered. */
export class Lookups {
  readonly #cache: Cache<unknown>;

  constructor({ clock }: Runtime, lifetimeMs: number) {
    this.#cache = createCache(clock, lifetimeMs);
  }

  /** One key must always stand for one type. `load` serves every caller, so it gets a signal of its own. */
  get<T>(key: string, signal: AbortSignal, load: (shared: AbortSignal) => Promise<T>): Promise<T> {
    return this.#cache.get(key, load, signal) as Promise<T>;
  }

  /** For when any of them has proved wrong. */
  forget(): void {
    this.#cache.clear();
  }
}

import type { Runtime } from "../../kit/index.js";
import { type Cache, createCache } from "../../support/cache.js";

/**
 * A short-lived cache of look-ups, such as name to ID, that all calls of one connection share. Failures are not cached.
 */
export class Lookups {
  readonly #cache: Cache<unknown>;

  constructor({ clock }: Runtime, lifetimeMs: number) {
    this.#cache = createCache(clock, lifetimeMs);
  }

  /**
   * Returns the cached value, or loads it. A key must always be used with the same type. One `load` serves all callers
   * that wait for the key, so it gets its own abort signal.
   */
  get<T>(key: string, signal: AbortSignal, load: (shared: AbortSignal) => Promise<T>): Promise<T> {
    return this.#cache.get(key, load, signal) as Promise<T>;
  }

  /** Empties the cache. Call this when a cached value has turned out to be wrong. */
  forget(): void {
    this.#cache.clear();
  }
}

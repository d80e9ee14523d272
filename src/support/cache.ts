import type { Clock } from "./clock.js";
import { SharedWork } from "./signals.js";

/** Remembers what was loaded for a while. Concurrent callers share one load, and a failed load is not remembered. */
export interface Cache<V> {
  /**
   * Returns the cached value, or loads it. All callers share `load`, so its signal aborts only when all theirs have.
   */
  get(key: string, load: (shared: AbortSignal) => Promise<V>, signal?: AbortSignal): Promise<V>;
  /**
   * Forgets a key. With `stale`, it does so only if the key still has that value, so that many callers who find the
   * same value outdated cause only one new load.
   */
  drop(key: string, stale?: V): void;
  clear(): void;
}

interface Entry<V> {
  work: SharedWork<V>;
  value?: V;
  expiresAt: number;
}

export function createCache<V>(clock: Clock, lifetimeMs: number | ((value: V) => number)): Cache<V> {
  const entries = new Map<string, Entry<V>>();
  return {
    get(key: string, load: (shared: AbortSignal) => Promise<V>, signal?: AbortSignal): Promise<V> {
      const known = entries.get(key);
      if (known && known.expiresAt > clock.now() && !known.work.isAbandoned) return known.work.join(signal);
      for (const [other, { expiresAt }] of entries) if (expiresAt <= clock.now()) entries.delete(other);

      const entry: Entry<V> = { work: new SharedWork(load), expiresAt: Number.POSITIVE_INFINITY };
      entries.set(key, entry);
      entry.work.result.then(
        (value) => {
          entry.value = value;
          entry.expiresAt = clock.now() + (typeof lifetimeMs === "number" ? lifetimeMs : lifetimeMs(value));
        },
        () => {
          entry.expiresAt = Number.NEGATIVE_INFINITY;
        },
      );
      return entry.work.join(signal);
    },
    drop(key: string, stale?: V): void {
      if (stale === undefined || entries.get(key)?.value === stale) entries.delete(key);
    },
    clear: (): void => entries.clear(),
  };
}

import type { Clock } from "./clock.js";

/** Remembers what was loaded for a while. Concurrent callers share one load, and a failed load is not remembered. */
export interface Cache<V> {
  /** `load` serves every caller, so it must not use one caller's signal: wrap the result in `abortable`. */
  get(key: string, load: () => Promise<V>): Promise<V>;
  /** Forgets a key. With `stale`, only if it still holds that value, so that many callers cause one new load. */
  drop(key: string, stale?: V): void;
  clear(): void;
}

interface Entry<V> {
  promise: Promise<V>;
  value?: V;
  expiresAt: number;
}

export function createCache<V>(clock: Clock, lifetimeMs: number | ((value: V) => number)): Cache<V> {
  const entries = new Map<string, Entry<V>>();
  return {
    get(key: string, load: () => Promise<V>): Promise<V> {
      const known = entries.get(key);
      if (known && known.expiresAt > clock.now()) return known.promise;
      for (const [other, { expiresAt }] of entries) if (expiresAt <= clock.now()) entries.delete(other);

      const entry: Entry<V> = { promise: load(), expiresAt: Number.POSITIVE_INFINITY };
      entries.set(key, entry);
      entry.promise.then(
        (value) => {
          entry.value = value;
          entry.expiresAt = clock.now() + (typeof lifetimeMs === "number" ? lifetimeMs : lifetimeMs(value));
        },
        () => {
          entry.expiresAt = Number.NEGATIVE_INFINITY;
        },
      );
      return entry.promise;
    },
    drop(key: string, stale?: V): void {
      if (stale === undefined || entries.get(key)?.value === stale) entries.delete(key);
    },
    clear: (): void => entries.clear(),
  };
}

import { type Clock, MINUTE } from "./clock.js";

/** Longer than the orphan collector's period, so only a rotated credential's entry gets this old. */
const IDLE_MS = 120 * MINUTE;
/** Past it, those that have been idle longest are closed. One that is in use never is. */
const MAX_ENTRIES = 256;

export interface Closable {
  close(): void | Promise<void>;
}

/** One long-lived connection to a cloud for each credential. */
export interface Pool<V> {
  use<T>(key: string, open: (others: V[]) => V, work: (value: V) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

interface Entry<V> {
  value: V;
  users: number;
  usedAt: number;
}

export function createPool<V extends Closable>(clock: Clock): Pool<V> {
  const entries = new Map<string, Entry<V>>();

  async function close(closing: [string, Entry<V>][]): Promise<void> {
    for (const [key] of closing) entries.delete(key);
    await Promise.allSettled(closing.map(async ([, { value }]) => value.close()));
  }

  function surplus(): [string, Entry<V>][] {
    const idle = [...entries].filter(([, { users }]) => users === 0).sort(([, a], [, b]) => a.usedAt - b.usedAt);
    return idle.filter(([, { usedAt }], index) => index < entries.size - MAX_ENTRIES || usedAt < clock.now() - IDLE_MS);
  }

  return {
    async use<T>(key: string, open: (others: V[]) => V, work: (value: V) => Promise<T>): Promise<T> {
      const entry = entries.get(key) ?? {
        value: open([...entries.values()].map(({ value }) => value)),
        users: 0,
        usedAt: 0,
      };
      entries.set(key, entry);
      entry.users++;
      void close(surplus());
      try {
        return await work(entry.value);
      } finally {
        entry.users--;
        entry.usedAt = clock.now();
      }
    },
    close: (): Promise<void> => close([...entries]),
  };
}

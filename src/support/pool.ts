import { type Clock, MINUTE } from "./clock.js";

/** Longer than the period of MCM's orphan collector, so only credentials that were replaced stay idle this long. */
const IDLE_MS = 120 * MINUTE;
/** Above this number, the connections that have been idle longest are closed. One that is in use is never closed. */
const MAX_ENTRIES = 256;

/** What a provider's connection must offer, so that the driver can close it when it is idle, and on shutdown. */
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

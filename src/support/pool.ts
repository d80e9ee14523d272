import { type Clock, MINUTE } from "./clock.js";

/** Longer than any call and than the orphan collector's period, so only a rotated credential's entry gets this old. */
const IDLE_MS = 120 * MINUTE;

export interface Closable {
  close(): void | Promise<void>;
}

/** One long-lived connection to a cloud for each credential. */
export interface Pool<V> {
  get(key: string, open: (others: V[]) => V): V;
  close(): Promise<void>;
}

export function createPool<V extends Closable>(clock: Clock): Pool<V> {
  const entries = new Map<string, { value: V; usedAt: number }>();

  async function closeUsedBefore(time: number): Promise<void> {
    const idle = [...entries].filter(([, { usedAt }]) => usedAt < time);
    for (const [key] of idle) entries.delete(key);
    await Promise.allSettled(idle.map(async ([, { value }]) => value.close()));
  }

  return {
    get(key: string, open: (others: V[]) => V): V {
      const value = entries.get(key)?.value ?? open([...entries.values()].map((entry) => entry.value));
      entries.set(key, { value, usedAt: clock.now() });
      void closeUsedBefore(clock.now() - IDLE_MS);
      return value;
    },
    close: (): Promise<void> => closeUsedBefore(Number.POSITIVE_INFINITY),
  };
}

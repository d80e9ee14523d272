/** MCM's orphan collector lists every class in turn, and each would read the same from the cloud. */
import { type Cache, createCache } from "../support/cache.js";
import { type Clock, SECOND } from "../support/clock.js";
import { objectKey } from "../support/object-key.js";
import type { ClassCall } from "./provider.js";

/** From the end of a reading: enough for the collector's other classes, which then wait for no cloud. */
const LIFETIME_MS = 5 * SECOND;

export type ListContext<Context> = Context & {
  /**
   * Reads once for all classes that have these credentials and this JSON-like key, which must hold all that `read`
   * depends on. One key always stands for one type. `read` must use the signal that it gets, and nobody may change its result.
   */
  share<T>(key: unknown, read: (signal: AbortSignal) => Promise<T>): Promise<T>;
};

interface Reading {
  value: unknown;
  /** The class that got it last, and when, as a count of events. */
  served?: { to: string; at: number };
}

export class SharedLists {
  readonly #readings: Cache<Reading>;
  #events = 0;

  constructor(clock: Clock) {
    this.#readings = createCache(clock, LIFETIME_MS);
  }

  /** A class that asks twice in a row is in no pass over several, and gets a new reading. */
  lend<Context extends ClassCall>(context: Context, account: string): ListContext<Context> {
    const { machineClass, signal } = context;
    const asker = objectKey(machineClass);
    const askedAt = ++this.#events;
    const share = async <T>(subject: unknown, read: (shared: AbortSignal) => Promise<T>): Promise<T> => {
      const key = JSON.stringify([account, subject]);
      const load = async (shared: AbortSignal): Promise<Reading> => ({ value: await read(shared) });
      let reading = await this.#readings.get(key, load, signal);
      if (reading.served?.to === asker && reading.served.at < askedAt) {
        this.#readings.drop(key, reading);
        reading = await this.#readings.get(key, load, signal);
      }
      reading.served = { to: asker, at: ++this.#events };
      return reading.value as T;
    };
    return { ...context, share };
  }

  /** No later list gets a reading that began before a call that writes, or during it. Two credentials can share a project. */
  async aroundWrite<T>(call: () => Promise<T>): Promise<T> {
    this.#readings.clear();
    try {
      return await call();
    } finally {
      this.#readings.clear();
    }
  }
}

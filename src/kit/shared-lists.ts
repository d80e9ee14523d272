/**
 * Lets MachineClasses share one read of the cloud. MCM's orphan collector lists every class in turn, and each list
 * would otherwise send the same requests.
 */
import { type Cache, createCache } from "../support/cache.js";
import { type Clock, SECOND } from "../support/clock.js";
import { objectKey } from "../support/object-key.js";
import type { ClassCall } from "./provider.js";

/** How long a result is shared after its read has ended. It is enough for the collector to list its other classes. */
const LIFETIME_MS = 5 * SECOND;

/**
 * The context of `listMachines` and `audit`. MCM's orphan collector lists every MachineClass in turn, so this context
 * adds `share`, with which the classes can share one read of the cloud.
 */
export type ListContext<Context> = Context & {
  /**
   * Runs `read` once for all classes that have the same credentials and `key`, and shares the result for a few seconds.
   * Any create or delete discards it.
   *
   * `key` is JSON-like data that must include everything that `read` depends on, and one key must always give the same
   * type of result. `read` must use the signal that it is given. Do not modify the result.
   */
  share<T>(key: unknown, read: (signal: AbortSignal) => Promise<T>): Promise<T>;
};

interface Reading {
  value: unknown;
  /** The class that last got this result, and when. The time is a value of the `#events` counter. */
  served?: { to: string; at: number };
}

export class SharedLists {
  readonly #readings: Cache<Reading>;
  #events = 0;

  constructor(clock: Clock) {
    this.#readings = createCache(clock, LIFETIME_MS);
  }

  /**
   * Adds `share` to a context. A class that asks twice in a row is not part of one pass over several classes, so it
   * gets a fresh read.
   */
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

  /**
   * Runs a call that writes, and discards all shared results before and after it, so that no later list is outdated.
   * The results of other credentials go too, because two credentials can share a project.
   */
  async aroundWrite<T>(call: () => Promise<T>): Promise<T> {
    this.#readings.clear();
    try {
      return await call();
    } finally {
      this.#readings.clear();
    }
  }
}

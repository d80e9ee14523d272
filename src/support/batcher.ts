import { type Clock, SECOND } from "./clock.js";
import { createController, SharedWork } from "./signals.js";

/** Long enough to gather the calls of Machines that are created together, and too short to be a noticeable delay. */
const WINDOW_MS = 20;
/**
 * How long a batch waits for the previous load. A slow cloud thus gets fewer and larger requests, while a load that
 * hangs delays other keys by no more than this.
 */
const PATIENCE_MS = SECOND;

export interface BatcherOptions<V> {
  clock: Clock;
  /** The most keys in one load. */
  limit: number;
  /**
   * Loads all keys at once, and returns a function that gives one key's value. `signal` aborts if all callers leave.
   */
  load(keys: string[], signal: AbortSignal): Promise<(key: string) => V>;
}

/** Looks up one key. The value always comes from a load that began after this call, so it is never outdated. */
export type Batcher<V> = (key: string, signal: AbortSignal) => Promise<V>;

/** Merges look-ups that arrive together, or while the previous load is under way, into one load. */
export function createBatcher<V>({ clock, limit, load }: BatcherOptions<V>): Batcher<V> {
  let open: { keys: Set<string>; work: SharedWork<(key: string) => V> } | undefined;
  let loading: Promise<unknown> | undefined;

  async function run(keys: Set<string>, signal: AbortSignal): Promise<(key: string) => V> {
    await clock.sleep(WINDOW_MS);
    if (loading && keys.size < limit) {
      const patience = createController();
      await Promise.race([loading, clock.sleep(PATIENCE_MS, patience.signal)]);
      patience.abort();
    }
    if (open?.keys === keys) open = undefined;
    signal.throwIfAborted();
    const result = load([...keys], signal);
    const ended = Promise.allSettled([result]).then(() => {
      if (loading === ended) loading = undefined;
    });
    loading = ended;
    return result;
  }

  return async (key: string, signal: AbortSignal): Promise<V> => {
    if (!open || open.keys.size >= limit || open.work.isAbandoned) {
      const keys = new Set<string>();
      open = { keys, work: new SharedWork((shared) => run(keys, shared)) };
    }
    open.keys.add(key);
    return (await open.work.join(signal))(key);
  };
}

import type { Runtime } from "../../kit/index.js";
import { type Batcher, createBatcher } from "../../support/batcher.js";
import { type Cache, createCache } from "../../support/cache.js";
import { MINUTE } from "../../support/clock.js";

/** Groups, such as classes, change with every rollout. Their entries expire so that they do not pile up in memory. */
const GROUP_LIFETIME_MS = 60 * MINUTE;

/** Lists the resources with these IDs as pairs of ID and state. It may return others too, and may miss some. */
type List<State> = (group: string, ids: string[], signal: AbortSignal) => Promise<[string, State][]>;

/** Lets callers that poll resources of the same group, such as a class or a node, share one list request. */
export class SharedPolls<State> {
  readonly #runtime: Runtime;
  readonly #limit: number;
  readonly #list: List<State>;
  readonly #groups: Cache<Batcher<State | undefined>>;

  /** `limit` is the maximum number of IDs that one list request serves. */
  constructor(runtime: Runtime, limit: number, list: List<State>) {
    this.#runtime = runtime;
    this.#limit = limit;
    this.#list = list;
    this.#groups = createCache(runtime.clock, GROUP_LIFETIME_MS);
  }

  /**
   * Returns the resource's state from a shared list. On undefined, the caller must read the resource by its ID: either
   * nobody else is polling, so a direct read is cheaper, or the list lacks it, which does not prove that it is gone.
   */
  async read(group: string, id: string, signal: AbortSignal): Promise<State | undefined> {
    const { clock } = this.#runtime;
    const load = async (ids: string[], shared: AbortSignal): Promise<(wanted: string) => State | undefined> => {
      const states = new Map(ids.length > 1 ? await this.#list(group, ids, shared) : []);
      return (wanted) => states.get(wanted);
    };
    return (await this.#groups.get(group, async () => createBatcher({ clock, limit: this.#limit, load })))(id, signal);
  }
}

import type { Runtime } from "../../kit/index.js";
import { type Batcher, createBatcher } from "../../support/batcher.js";
import { type Cache, createCache } from "../../support/cache.js";
import { MINUTE } from "../../support/clock.js";

/** Groups, such as classes, come and go with every rollout, and must not pile up. */
const GROUP_LIFETIME_MS = 60 * MINUTE;

/** Lists at least the resources with these IDs, as far as it can, each under its ID. */
type List<State> = (group: string, ids: string[], signal: AbortSignal) => Promise<[string, State][]>;

/** Lets the concurrent waits of one group, such as a class or a node, share a list. */
export class SharedPolls<State> {
  readonly #runtime: Runtime;
  readonly #limit: number;
  readonly #list: List<State>;
  readonly #groups: Cache<Batcher<State | undefined>>;

  /** `limit` is the most IDs that one list serves. */
  constructor(runtime: Runtime, limit: number, list: List<State>) {
    this.#runtime = runtime;
    this.#limit = limit;
    this.#list = list;
    this.#groups = createCache(runtime.clock, GROUP_LIFETIME_MS);
  }

  /** Undefined means "read it by its ID": that is cheaper for a lone wait, and absence from a list proves nothing. */
  async read(group: string, id: string, signal: AbortSignal): Promise<State | undefined> {
    const { clock } = this.#runtime;
    const load = async (ids: string[], shared: AbortSignal): Promise<(wanted: string) => State | undefined> => {
      const states = new Map(ids.length > 1 ? await this.#list(group, ids, shared) : []);
      return (wanted) => states.get(wanted);
    };
    return (await this.#groups.get(group, async () => createBatcher({ clock, limit: this.#limit, load })))(id, signal);
  }
}

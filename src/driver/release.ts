/**
 * Releases kept cloud resources: deletes a volume or port that is kept for one waiting Machine, to free quota for
 * another. Otherwise Machines that wait for a full zone could use up the quota that a healthy zone needs.
 */
import { DriverError } from "../kit/errors.js";
import type { Part } from "../kit/parts.js";
import { type Clock, MINUTE } from "../support/clock.js";
import { withSignals } from "../support/signals.js";
import type { Offer } from "./cover.js";
import type { Dispatch } from "./dispatch.js";
import { logFailure, secretsOf } from "./failure.js";
import type { CapacityHold } from "./hold.js";
import type { LateWrites } from "./late-writes.js";
import type { MachineOrder } from "./machine-order.js";

export const RELEASE_DEADLINE_MS = 2 * MINUTE;
/**
 * One create can need several releases: it can lack a port and then a volume, the cloud may not say how much is
 * missing, or another Machine may take what was freed.
 */
const MAX_ROUNDS = 4;

export class Releases {
  readonly #clock: Clock;
  readonly #hold: CapacityHold;
  readonly #order: MachineOrder;
  readonly #lateWrites: LateWrites;
  /** The latest call of each Machine that has kept resources. A release needs that Machine's class and credentials. */
  readonly #keepers = new Map<string, Dispatch>();

  constructor(clock: Clock, hold: CapacityHold, order: MachineOrder, lateWrites: LateWrites) {
    this.#clock = clock;
    this.#hold = hold;
    this.#order = order;
    this.#lateWrites = lateWrites;
  }

  /** Stores the call for a later release. Call it whenever the hold may have learned what is kept for the Machine. */
  remember(dispatch: Dispatch): void {
    if (!this.#hold.keepsSomething(dispatch.key)) return;
    if (!this.#keepers.has(dispatch.key)) {
      for (const key of this.#keepers.keys()) if (!this.#hold.keepsSomething(key)) this.#keepers.delete(key);
    }
    // The user data must not stay in memory for as long as the Machine waits.
    const { userData: _, ...secret } = dispatch.call.secret;
    this.#keepers.set(dispatch.key, { ...dispatch, call: { ...dispatch.call, secret } });
  }

  /** Runs a create attempt. If it lacks capacity that other Machines keep, this releases that and tries again. */
  async attemptFor<T>({ key, call }: Dispatch, attempt: () => Promise<T>): Promise<T> {
    for (let round = 0; ; round++) {
      try {
        return await attempt();
      } catch (caught) {
        const { shortages, kept } = DriverError.from(caught);
        const taken = round < MAX_ROUNDS ? this.#hold.takeParts(key, shortages, kept, this.#clock.now()) : [];
        if (taken.length === 0 || !(await this.#releaseAll(taken, call.signal))) throw caught;
      }
    }
  }

  /** Returns whether any resource was deleted. */
  #releaseAll(offers: Offer[], callerSignal: AbortSignal): Promise<boolean> {
    return withSignals([callerSignal], async (controller) => {
      const late = new DriverError("DeadlineExceeded", `the release took over ${RELEASE_DEADLINE_MS / MINUTE} minutes`);
      const timer = setTimeout(() => controller.abort(late), RELEASE_DEADLINE_MS);
      const releases = [...new Set(offers.map(({ machine }) => machine))].map((key) => {
        const parts = offers.filter(({ machine }) => machine === key).map(({ part }) => part);
        return this.#release(key, parts, controller.signal);
      });
      return (await Promise.all(releases).finally(() => clearTimeout(timer))).includes(true);
    });
  }

  async #release(key: string, parts: Part[], signal: AbortSignal): Promise<boolean> {
    const dispatch = this.#keepers.get(key);
    if (!dispatch) return false;
    const { provider, call, createdAt } = dispatch;
    let gone: Part[] = [];
    try {
      const found = await this.#order.run(key, signal, async () => {
        await this.#lateWrites.waitOut(key, createdAt, signal);
        return this.#lateWrites.watch(key, signal, () => provider.calls.releaseKept({ ...call, signal }, parts));
      });
      gone = found.filter(({ stays }) => !stays);
    } catch (caught) {
      const error = DriverError.from(caught).adding("what was kept could not be released");
      logFailure(call.log, error, secretsOf(provider, call.secret));
    }
    for (const { kind } of gone) dispatch.count("released", kind);
    this.#hold.released(key, gone.length);
    if (gone.length > 0) call.log.info({ released: gone }, "released what was kept, since another Machine needs it");
    if (gone.length < parts.length) this.#hold.doubt(key);
    return gone.length > 0;
  }
}

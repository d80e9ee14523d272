/** What Machines keep for a full zone must not use up the quota that a healthy zone needs. */
import { DriverError } from "../kit/errors.js";
import { type Part, wouldEase } from "../kit/parts.js";
import type { Dispatch } from "./dispatch.js";
import { logFailure, secretsOf } from "./failure.js";
import type { Applicant, CapacityHold, Keeper } from "./hold.js";
import type { MachineOrder } from "./machine-order.js";

interface Release {
  kept: readonly Part[];
  /** The parts that went. */
  gone: Promise<Part[]>;
}

export class Releases {
  readonly #hold: CapacityHold;
  readonly #order: MachineOrder;
  readonly #shutdown: AbortSignal;
  /** The refused call of each Machine that keeps something. A release needs its class and credentials. */
  readonly #refused = new Map<string, Dispatch>();
  readonly #underWay = new Set<Release>();
  /** For each running attempt, the releases that have overlapped it. */
  readonly #attempts = new Set<Release[]>();

  constructor(hold: CapacityHold, order: MachineOrder, shutdown: AbortSignal) {
    this.#hold = hold;
    this.#order = order;
    this.#shutdown = shutdown;
  }

  /** Call it once the hold knows of the refusal. */
  remember(dispatch: Dispatch): void {
    // The user data must not stay in memory for as long as the Machine waits.
    const { userData: _, ...secret } = dispatch.call.secret;
    this.#refused.set(dispatch.key, { ...dispatch, call: { ...dispatch.call, secret, signal: this.#shutdown } });
    for (const key of this.#refused.keys()) if (!this.#hold.keepsSomething(key)) this.#refused.delete(key);
  }

  /** Runs an attempt, and a second one if it lacked something that other classes have given back meanwhile. */
  async attemptFor<T>(applicant: Applicant, attempt: () => Promise<T>): Promise<T> {
    const overlapping = [...this.#underWay];
    this.#attempts.add(overlapping);
    try {
      return await attempt();
    } catch (caught) {
      const { shortages } = DriverError.from(caught);
      const isIdle = (key: string): boolean => !this.#order.isBusy(key);
      for (const keeper of this.#hold.takeKeepers(applicant, shortages, isIdle)) this.#start(keeper);
      // Siblings that are refused together all gain from the releases that the first of them starts.
      const helpful = overlapping.filter(({ kept }) => wouldEase(kept, shortages));
      if (!wouldEase((await Promise.all(helpful.map(({ gone }) => gone))).flat(), shortages)) throw caught;
      return await attempt();
    } finally {
      this.#attempts.delete(overlapping);
    }
  }

  #start({ machine, kept }: Keeper): void {
    const dispatch = this.#refused.get(machine);
    if (!dispatch) return;
    const release: Release = {
      kept,
      gone: this.#release(dispatch, kept).finally(() => this.#underWay.delete(release)),
    };
    this.#underWay.add(release);
    for (const overlapping of this.#attempts) overlapping.push(release);
  }

  async #release({ provider, call, key }: Dispatch, kept: readonly Part[]): Promise<Part[]> {
    try {
      const parts = await this.#order.run(key, call.signal, () => provider.calls.releaseKept(call, kept));
      const gone = parts.filter(({ stays }) => !stays);
      if (gone.length > 0) call.log.info("released what was kept, since another class needs the quota");
      return gone;
    } catch (caught) {
      const error = DriverError.from(caught).adding("what was kept could not be released");
      logFailure(call.log, error, secretsOf(provider, call.secret));
      return [];
    }
  }
}

/**
 * Tracks the concurrent creates on one connection. The more there are, the longer a read waits for others to share it.
 */
import { type Clock, SECOND } from "../../support/clock.js";
import { awaitSharedLook, type Crowd } from "../../support/poll.js";

/**
 * A read waits for others as long as a poll would that has two others beside it, which is up to 2 s. Creates that start
 * as one batch arrive within about that time.
 */
const GATHER_AS = 2;
/**
 * The controller asks for a Machine's status within this time after its create. That call only sets the Machine's
 * phase, so it can be delayed.
 */
const AFTERMATH_MS = 30 * SECOND;

export class Wave implements Crowd {
  readonly #clock: Clock;
  /** The end time of each create that ran concurrently with others, by Machine name. */
  readonly #finished = new Map<string, number>();
  size = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /**
   * Runs a create. If others are running, it first waits briefly, so that several creates can share their first reads.
   */
  async run<T>(name: string, signal: AbortSignal, create: () => Promise<T>): Promise<T> {
    const joinsOthers = this.size++ > 0;
    try {
      if (joinsOthers) await awaitSharedLook(this.#clock, signal, GATHER_AS);
      const result = await create();
      this.#forgetOld();
      if (joinsOthers || this.size > 1) this.#finished.set(name, this.#clock.now());
      return result;
    } finally {
      this.size--;
    }
  }

  /**
   * Delays the status call of a machine that was just created in a batch, so that it can share a request: with the next
   * poll of the creates that still run, or else with the status calls of the others that have just ended.
   */
  async awaitPoll(name: string, signal: AbortSignal): Promise<void> {
    this.#forgetOld();
    if (!this.#finished.has(name)) return;
    await awaitSharedLook(this.#clock, signal, this.size > 0 ? this.size + this.#finished.size - 1 : GATHER_AS);
  }

  #forgetOld(): void {
    for (const [name, time] of this.#finished) if (this.#clock.now() - time > AFTERMATH_MS) this.#finished.delete(name);
  }
}

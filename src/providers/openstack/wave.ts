/** The creates that are under way on one connection. The more there are, the more their reads wait for each other. */
import { type Clock, SECOND } from "../../support/clock.js";
import { awaitSharedLook, type Crowd } from "../../support/poll.js";

/** A look is gathered as a wait beside two others is, for up to 2 s. The calls of one wave come within about that. */
const GATHER_AS = 2;
/** For how long after a create the controller asks for that Machine's status, which then only sets its phase. */
const AFTERMATH_MS = 30 * SECOND;

export class Wave implements Crowd {
  readonly #clock: Clock;
  /** When each create ended that ran beside others, by its Machine's name. */
  readonly #finished = new Map<string, number>();
  size = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Runs a create. Beside others, it starts at a moment at which they can share its first look. */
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

  /** The status of a machine that a wave has just made is read with its next poll, or else with the others of its end. */
  async awaitPoll(name: string, signal: AbortSignal): Promise<void> {
    this.#forgetOld();
    if (!this.#finished.has(name)) return;
    await awaitSharedLook(this.#clock, signal, this.size > 0 ? this.size + this.#finished.size - 1 : GATHER_AS);
  }

  #forgetOld(): void {
    for (const [name, time] of this.#finished) if (this.#clock.now() - time > AFTERMATH_MS) this.#finished.delete(name);
  }
}

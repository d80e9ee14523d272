/** The creates that are under way on one connection. The more there are, the more their reads wait for each other. */
import { type Clock, SECOND } from "../../support/clock.js";
import { awaitSharedLook, type Crowd } from "../../support/poll.js";

/** A first look waits as one beside two others does, up to 2 s. The calls for one scale-up come within about that. */
const GATHER_AS = 2;
/** For how long after a create the controller asks for that Machine's status, which then only sets its phase. */
const AFTERMATH_MS = 30 * SECOND;

export class Wave implements Crowd {
  readonly #clock: Clock;
  /** When each server's create ended. */
  readonly #finished = new Map<string, number>();
  size = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Runs a create. Beside others, it starts at a moment at which they can share its first look. */
  async run<Server extends { id: string }>(signal: AbortSignal, create: () => Promise<Server>): Promise<Server> {
    this.size++;
    try {
      if (this.size > 1) await awaitSharedLook(this.#clock, signal, GATHER_AS);
      const server = await create();
      this.#forgetOld();
      this.#finished.set(server.id, this.#clock.now());
      return server;
    } finally {
      this.size--;
    }
  }

  /** The status of a server that has just been made is read with the next poll of the creates that still run. */
  async awaitPoll(serverID: string, signal: AbortSignal): Promise<void> {
    this.#forgetOld();
    if (this.size === 0 || !this.#finished.has(serverID)) return;
    await awaitSharedLook(this.#clock, signal, this.size + this.#finished.size - 1);
  }

  #forgetOld(): void {
    for (const [id, time] of this.#finished) if (this.#clock.now() - time > AFTERMATH_MS) this.#finished.delete(id);
  }
}

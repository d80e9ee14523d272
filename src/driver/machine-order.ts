import { abortable } from "../support/signals.js";

/** Runs the calls for one Machine one at a time, in order of arrival. Other Machines never wait for them. */
export class MachineOrder {
  readonly #tails = new Map<string, Promise<unknown>>();

  isBusy(machine: string): boolean {
    return this.#tails.has(machine);
  }

  /** A call whose signal aborts while it queues leaves at once, and never runs. */
  async run<T>(machine: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const previous = this.#tails.get(machine) ?? Promise.resolve();
    const result = abortable(previous, signal).then(work);
    const tail = Promise.allSettled([previous, result]).then(() => {
      if (this.#tails.get(machine) === tail) this.#tails.delete(machine);
    });
    this.#tails.set(machine, tail);
    return result;
  }
}

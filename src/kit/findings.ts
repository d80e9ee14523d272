/** Runs the steps of a `check`, and gathers what they find. */
import { DriverError } from "./errors.js";
import { type FieldPath, formatPath, InvalidInput } from "./faults.js";
import type { Finding, MachineSize } from "./provider.js";

export interface Quota {
  name: string;
  /** Negative or undefined when there is none. */
  limit: number | undefined;
  used: number | undefined;
  perMachine: number;
}

export class Findings {
  readonly all: Finding[] = [];
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  add(level: Finding["level"], path: FieldPath, message: string): void {
    this.all.push({ level, path, message });
  }

  /** Gives the size of the class's machines, with the finding about the field that decides it. */
  size(path: FieldPath, size: MachineSize): void {
    const finding = this.all.find((one) => formatPath(one.path) === formatPath(path));
    if (finding) finding.size = size;
  }

  /** A step that fails is a fault and gives undefined, so that the steps which do not need it go on. */
  step<T>(path: FieldPath, work: () => T | Promise<T>): Promise<T | undefined> {
    return this.#run(work, (error) => {
      for (const fault of error instanceof InvalidInput ? error.faults : [{ path, message: error.message }]) {
        this.add("fault", fault.path, fault.message);
      }
    });
  }

  /** A step whose reads a create does not need. If the cloud does not answer them, the class is unproven, not wrong. */
  optionalStep<T>(path: FieldPath, work: () => T | Promise<T>): Promise<T | undefined> {
    return this.#run(work, ({ message }) => this.add("warning", path, `not proven: ${message}`));
  }

  /** How many more machines fit, and what limits them. */
  room(room: number, limit: string): void {
    this.all.push({ level: room > 0 ? "ok" : "warning", path: [], message: `room for ${room} more (${limit})`, room });
  }

  /** The room under the tightest quota. Undefined stands for quotas that could not be read. */
  roomUnder(quotas: (Quota | undefined)[]): void {
    const [tightest] = quotas
      .filter((quota) => quota !== undefined)
      .flatMap(({ name, limit = -1, used = 0, perMachine }) =>
        limit < 0 || perMachine === 0
          ? []
          : { room: timesIn(limit - used, perMachine), limit: `quota of ${name}: ${used} of ${limit} used` },
      )
      .sort((a, b) => a.room - b.room);
    if (tightest) this.room(tightest.room, tightest.limit);
    else if (!quotas.includes(undefined)) this.add("ok", [], "no quota limits this class");
  }

  async #run<T>(work: () => T | Promise<T>, onFailure: (error: DriverError) => void): Promise<T | undefined> {
    try {
      return await work();
    } catch (caught) {
      this.#signal.throwIfAborted();
      const error = DriverError.from(caught);
      if (error.unexpected) throw error;
      onFailure(error);
      return undefined;
    }
  }
}

/** How many whole `each` fit into what is `free`, which can be below 0. */
export function timesIn(free: number, each: number): number {
  return Math.max(0, Math.floor(free / each));
}

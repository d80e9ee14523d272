/** Runs the steps of a `check`, and gathers what they find. */
import { timesIn } from "../support/times-in.js";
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

/** Where a provider's `check` reports what it finds. One run reports every problem, and not just the first. */
export interface Findings {
  /** What has been reported so far. */
  readonly all: readonly Finding[];
  /** A "fault" fails the check. `path` is the field that the finding is about, or empty. */
  add(level: Finding["level"], path: FieldPath, message: string): void;
  /** Adds the size of the class's machines to the earlier finding about `path`, the field that decides the size. */
  size(path: FieldPath, size: MachineSize): void;
  /** Runs `work`. If it throws, that becomes a fault and the result is undefined, so that other steps can go on. */
  step<T>(path: FieldPath, work: () => T | Promise<T>): Promise<T | undefined>;
  /** The same for reads that a create does not need: a failure is only a warning. */
  optionalStep<T>(path: FieldPath, work: () => T | Promise<T>): Promise<T | undefined>;
  /** Reports how many more machines fit, and what limits them. */
  room(room: number, limit: string): void;
  /** Reports how many fit under the tightest quota. Undefined stands for quotas that could not be read. */
  roomUnder(quotas: (Quota | undefined)[]): void;
}

export class FindingList implements Findings {
  readonly all: Finding[] = [];
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  add(level: Finding["level"], path: FieldPath, message: string): void {
    this.all.push({ level, path, message });
  }

  size(path: FieldPath, size: MachineSize): void {
    const finding = this.all.find((one) => formatPath(one.path) === formatPath(path));
    if (finding) finding.size = size;
  }

  step<T>(path: FieldPath, work: () => T | Promise<T>): Promise<T | undefined> {
    return this.#run(work, (error) => {
      for (const fault of error instanceof InvalidInput ? error.faults : [{ path, message: error.message }]) {
        this.add("fault", fault.path, fault.message);
      }
    });
  }

  optionalStep<T>(path: FieldPath, work: () => T | Promise<T>): Promise<T | undefined> {
    return this.#run(work, ({ message }) => this.add("warning", path, `not proven: ${message}`));
  }

  room(room: number, limit: string): void {
    this.all.push({ level: room > 0 ? "ok" : "warning", path: [], message: `room for ${room} more (${limit})`, room });
  }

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

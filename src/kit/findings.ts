/** Runs the steps of a provider's `check`, and gathers their findings. */
import { timesIn } from "../support/times-in.js";
import { DriverError } from "./errors.js";
import { type FieldPath, formatPath, InvalidInput } from "./faults.js";
import type { Finding, MachineSize } from "./provider.js";

/** One of the cloud's quotas, from which `Findings.roomUnder` works out how many more machines fit. */
export interface Quota {
  /** What the quota limits, such as "cores". It appears in the message. */
  name: string;
  /** The most that may be used. Negative or undefined if there is no limit. */
  limit: number | undefined;
  /** How much is in use. Undefined counts as 0. */
  used: number | undefined;
  /** How much one machine of the class needs, in the same unit as `limit`. */
  perMachine: number;
}

/**
 * Where a provider's `check` function reports its results, which `mcm-driver check` prints. Run each test as a `step`,
 * so that one run reports every problem and not just the first.
 */
export interface Findings {
  /** What has been reported so far. */
  readonly all: readonly Finding[];
  /** Reports one result. The level "fault" fails the check. `path` is the field that the result is about, or empty. */
  add(level: Finding["level"], path: FieldPath, message: string): void;
  /**
   * Records the size of the class's machines, which `check` compares with the class's nodeTemplate. `path` is the field
   * that decides the size, such as the flavor. Report a finding about that field first, or the size is ignored.
   */
  size(path: FieldPath, size: MachineSize): void;
  /**
   * Runs `work` and returns its result. If it fails with an expected error, such as a `DriverError`, the error is
   * reported at the level "fault" and the result is undefined, so that the other steps can still run.
   */
  step<T>(path: FieldPath, work: () => T | Promise<T>): Promise<T | undefined>;
  /** Like `step`, but a failure is only a warning. Use it for reads that a create does not need. */
  optionalStep<T>(path: FieldPath, work: () => T | Promise<T>): Promise<T | undefined>;
  /** Reports how many more machines of the class fit, with a warning if none does. `limit` says what limits them. */
  room(room: number, limit: string): void;
  /** Reports how many more machines fit under the tightest quota. Pass undefined for a quota that could not be read. */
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

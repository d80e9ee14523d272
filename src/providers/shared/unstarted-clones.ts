import { DriverError, type Machine, type Part, type Usage } from "../../kit/index.js";
import { objectKey } from "../../support/object-key.js";

/**
 * Remembers the clones that this process created, and that it saw fail every start for lack of capacity. Such a clone
 * holds nobody's data. The cloud keeps no lasting record of this, so after a restart no clone counts as unstarted.
 */
export class UnstartedClones<Clone> {
  readonly #clones = new Map<string, Clone>();

  made(machine: Machine, clone: Clone): void {
    this.#clones.set(objectKey(machine), clone);
  }

  of(machine: Machine): Clone | undefined {
    return this.#clones.get(objectKey(machine));
  }

  forget(machine: Machine): void {
    this.#clones.delete(objectKey(machine));
  }

  /** Runs `start`. The clone still counts as unstarted afterwards only if `start` failed for lack of capacity. */
  async starting(machine: Machine, start: () => Promise<void>): Promise<void> {
    const clone = this.of(machine);
    this.forget(machine);
    try {
      await start();
    } catch (caught) {
      if (clone !== undefined && DriverError.from(caught).code === "ResourceExhausted") this.made(machine, clone);
      throw caught;
    }
  }
}

/**
 * Merges a clone and its files into one `Part` with their combined usage, as they are kept and deleted only together.
 */
export function asOnePart(vm: Part, files: readonly Part[]): Part {
  const uses: Usage[] = [];
  for (const usage of [vm, ...files].flatMap((part) => part.uses)) {
    const same = uses.find((one) => one.resource === usage.resource && one.scope === usage.scope);
    if (same) same.amount += usage.amount;
    else uses.push({ ...usage });
  }
  return { ...vm, uses };
}

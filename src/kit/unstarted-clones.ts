import { DriverError } from "./errors.js";
import { type Part, quotaKey, type Usage } from "./parts.js";
import { type Machine, machineKey } from "./provider.js";

/**
 * The clones that this process made, and whose every start it saw refused. Nothing in the cloud records that for long,
 * so after a restart no clone counts as unstarted.
 */
export class UnstartedClones<Clone> {
  readonly #clones = new Map<string, Clone>();

  made(machine: Machine, clone: Clone): void {
    this.#clones.set(machineKey(machine), clone);
  }

  of(machine: Machine): Clone | undefined {
    return this.#clones.get(machineKey(machine));
  }

  forget(machine: Machine): void {
    this.#clones.delete(machineKey(machine));
  }

  /** Runs a start. The clone stays unstarted only if that ends with a shortage. */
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

/** A clone's disks go only with it, so it is kept and released as one part, which uses all that they do. */
export function asOnePart(vm: Part, files: readonly Part[]): Part {
  const uses: Usage[] = [];
  for (const usage of [vm, ...files].flatMap((part) => part.uses)) {
    const same = uses.find((one) => quotaKey(one) === quotaKey(usage));
    if (same) same.amount += usage.amount;
    else uses.push({ ...usage });
  }
  return { ...vm, uses };
}

import { DriverError, type Machine, type Part, type Usage } from "../../kit/index.js";
import { objectKey } from "../../support/object-key.js";

/**
 * The clones that this process made, and whose every start it saw refused. Nothing in the cloud records that for long,
 * so after a restart no clone counts as unstarted.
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
    const same = uses.find((one) => one.resource === usage.resource && one.scope === usage.scope);
    if (same) same.amount += usage.amount;
    else uses.push({ ...usage });
  }
  return { ...vm, uses };
}

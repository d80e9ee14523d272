/** Who orders Machines from the controller: a MachineSet, or the cluster autoscaler. */

import type { TestClass } from "../../src/conformance/harness.js";
import { MINUTE, SECOND } from "../../src/support/clock.js";
import type { Controller, Machine } from "./controller.js";
import type { World } from "./world.js";

const AUTOSCALER_LOOP_MS = 10 * SECOND;
/** After each try that was refused. The last one repeats. */
const BACK_OFF_MINUTES = [5, 10, 20, 30];

/** A MachineSet: it replaces each Failed Machine under a new name. */
export class Pool {
  readonly #controller: Controller;
  readonly #class: TestClass;
  #made = 0;
  replaced = 0;

  constructor(controller: Controller, machineClass: TestClass) {
    this.#controller = controller;
    this.#class = machineClass;
    controller.onStatus.push((machine) => {
      if (machine.machineClass !== machineClass || machine.phase !== "Failed" || machine.deleting) return;
      this.remove(machine);
      this.replaced++;
      this.grow(1);
    });
  }

  get machines(): Machine[] {
    return [...this.#controller.machines.values()].filter((one) => one.machineClass === this.#class && !one.deleting);
  }

  get allRun(): boolean {
    return this.machines.length > 0 && this.machines.every(({ providerId }) => providerId);
  }

  grow(count: number) {
    for (let index = 0; index < count; index++)
      this.#controller.add(`${this.#class.name}-${++this.#made}`, this.#class);
  }

  remove(machine: Machine) {
    this.#controller.update(machine, { deleting: true });
  }
}

export interface Try {
  orderedAt: number;
  /** How many of its Machines were told ResourceExhausted, and so deleted. */
  refused: number;
}

/** Orders what is missing of `wanted`, deletes what is refused, and backs off, until all run. */
export async function autoscale({ clock }: World, pool: Pool, wanted: number): Promise<Try[]> {
  const tries: Try[] = [];
  for (;;) {
    const current = { orderedAt: clock.now(), refused: 0 };
    tries.push(current);
    pool.grow(wanted - pool.machines.length);
    while (pool.machines.length > 0 && !pool.allRun) {
      await clock.sleep(AUTOSCALER_LOOP_MS);
      for (const machine of pool.machines.filter(({ errorCode }) => errorCode === "ResourceExhausted")) {
        current.refused++;
        pool.remove(machine);
      }
    }
    if (current.refused === 0) return tries;
    await clock.sleep((BACK_OFF_MINUTES[tries.length - 1] ?? BACK_OFF_MINUTES.at(-1)) * MINUTE);
  }
}

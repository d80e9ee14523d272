/**
 * The clones that this process made, and whose every start it saw refused. Nothing in the cloud records that for long,
 * so after a restart no clone counts as unstarted.
 */
export class UnstartedClones<Clone> {
  readonly #clones = new Map<string, Clone>();

  made(machine: string, clone: Clone): void {
    this.#clones.set(machine, clone);
  }

  of(machine: string): Clone | undefined {
    return this.#clones.get(machine);
  }

  forget(machine: string): void {
    this.#clones.delete(machine);
  }

  /** Runs a start. The clone stays unstarted only if that ends with an error that `isRefusal`. */
  async starting(machine: string, start: () => Promise<void>, isRefusal: (caught: unknown) => boolean): Promise<void> {
    const clone = this.of(machine);
    this.forget(machine);
    try {
      await start();
    } catch (caught) {
      if (clone !== undefined && isRefusal(caught)) this.made(machine, clone);
      throw caught;
    }
  }
}

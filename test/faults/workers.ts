/** The workers of one of the controller's queues, which all classes share. First come, first served. */
export class Workers {
  #idle: number;
  readonly #queue: (() => void)[] = [];

  constructor(count: number) {
    this.#idle = count;
  }

  async run<T>(work: () => Promise<T>): Promise<T> {
    if (this.#idle > 0) this.#idle--;
    else await new Promise<void>((resolve) => this.#queue.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#queue.shift();
      if (next) next();
      else this.#idle++;
    }
  }
}

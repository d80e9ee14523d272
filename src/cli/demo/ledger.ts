import type { Simulator } from "../../simulators/shared/simulator.js";
import { formatTable } from "../output/table.js";

export const REQUESTS = "requests of any kind";

type Counts = Record<string, number>;

/** Counts the cloud's requests in each step of the demo. Every figure comes from the simulator's request log. */
export class Ledger {
  readonly #cloud: Pick<Simulator, "requests" | "tally">;
  readonly #columns = new Map<string, Counts>();
  #total: Counts = {};

  constructor(cloud: Pick<Simulator, "requests" | "tally">) {
    this.#cloud = cloud;
  }

  /** Records all requests since the last call in a column named `title`, and returns their counts. */
  book(title: string): Counts {
    const before = this.#total;
    this.#total = { [REQUESTS]: this.#cloud.requests.length, ...this.#cloud.tally() };
    const added = Object.entries(this.#total).map(([label, count]) => [label, count - (before[label] ?? 0)]);
    const counts = Object.fromEntries(added);
    this.#columns.set(title, counts);
    return counts;
  }

  table(): string {
    const columns = [...this.#columns.values(), this.#total];
    // The count of all requests is left out. It includes polls, whose number varies with this computer's speed.
    const labels = Object.keys(this.#total).filter((label) => label !== REQUESTS);
    const rows = labels.map((label) => [label, ...columns.map((counts) => counts[label] ?? 0)]);
    return formatTable(["", ...this.#columns.keys(), "total"], rows);
  }
}

import { SECOND } from "../../src/support/clock.js";
import type { Backend, Harness } from "../conformance/harness.js";
import type { EventClock } from "./event-clock.js";
import type { Judge } from "./judge.js";

/** What the actors of one schedule share. */
export interface World {
  backend: Backend;
  harness: Harness;
  clock: EventClock;
  judge: Judge;
  journal: Journal;
}

/** What happened in one schedule: to read after a failure, and to show that a campaign reached what it aims at. */
export class Journal {
  readonly lines: string[] = [];
  readonly counts: Record<string, number> = {};
  readonly violations: string[] = [];
  readonly #now: () => number;
  readonly #began: number;

  constructor(now: () => number) {
    this.#now = now;
    this.#began = now();
  }

  note(text: string) {
    this.lines.push(`${((this.#now() - this.#began) / SECOND).toFixed(2).padStart(8)} ${text}`);
  }

  count(event: string) {
    this.counts[event] = (this.counts[event] ?? 0) + 1;
  }

  violation(text: string) {
    if (this.violations.includes(text)) return;
    this.violations.push(text);
    this.note(`VIOLATION ${text}`);
  }

  /** Lets `work` run beside the script. If it throws, the schedule fails. */
  spawn(work: Promise<unknown>) {
    work.catch((error) => this.violation(`the campaign itself failed: ${error.stack}`));
  }
}

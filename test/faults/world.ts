import type { Backend } from "../../src/conformance/harness.js";
import { SECOND } from "../../src/support/clock.js";
import { EventClock } from "./event-clock.js";
import type { Judge } from "./judge.js";
import type { CampaignHarness } from "./mischief.js";
import { seedRandomness } from "./randomness.js";

/** What the actors of one schedule share. */
export interface World {
  backend: Backend;
  harness: CampaignHarness;
  clock: EventClock;
  judge: Judge;
  journal: Journal;
}

/** Plays `script` on a fresh cloud and simulated time. One at a time, since all share the sources of randomness. */
export async function inWorld(
  backend: Backend,
  seed: number,
  JudgeClass: typeof Judge,
  script: (world: World) => Promise<void>,
): Promise<Journal> {
  const clock = new EventClock();
  const journal = new Journal(clock.now);

  async function live() {
    const cloudClock = { now: clock.now, sleep: (ms, signal) => clock.runningFor(clock.sleep(ms, signal)) };
    const harness = await clock.stoppedFor(backend.start({ clock: cloudClock, expose: async (url) => url }));
    const parts = { backend, harness, clock, journal };
    // A step can trip over the damage of an earlier violation, which must still be reported.
    await journal.spawn(script({ ...parts, judge: new JudgeClass(parts) }));
    await clock.stoppedFor(harness.close());
  }

  const restoreRandomness = seedRandomness(seed);
  await clock.run(live()).finally(restoreRandomness);
  return journal;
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
    return work.catch((error) => this.violation(`the campaign itself failed: ${error.stack}`));
  }
}

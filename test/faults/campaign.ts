import fc from "fast-check";
import type { Backend } from "../../src/conformance/harness.js";
import { runSchedule } from "./run.js";
import { type Schedule, schedules } from "./schedule.js";
import { openWire } from "./wire.js";
import type { Journal } from "./world.js";

export interface CampaignResult {
  schedules: number;
  /** Events of all schedules, such as "fault lost" or "machines finished". */
  counts: Record<string, number>;
  /** The first schedule that broke an invariant, shrunk. */
  failure?: { schedule: Schedule; journal: Journal };
}

export async function runCampaign(
  backend: Backend,
  options: { runs: number; seed: number; shrink?: boolean },
): Promise<CampaignResult> {
  const { runs, seed, shrink = true } = options;
  const wire = await openWire();
  const counts: Record<string, number> = {};
  let failure: CampaignResult["failure"];
  const property = fc.asyncProperty(schedules, async (schedule) => {
    const journal = await runSchedule(backend, wire, schedule);
    for (const [event, count] of Object.entries(journal.counts)) counts[event] = (counts[event] ?? 0) + count;
    // Shrinking goes on from each failure, so the last one is the smallest.
    if (journal.violations.length > 0) failure = { schedule, journal };
    return journal.violations.length === 0;
  });
  try {
    const details = await fc.check(property, { numRuns: runs, seed, unbiased: true, endOnFailure: !shrink });
    if (details.failed && !failure) throw details.errorInstance;
    return { schedules: details.numRuns, counts, failure };
  } finally {
    await wire.close();
  }
}

export async function replay(backend: Backend, schedule: Schedule): Promise<Journal> {
  const wire = await openWire();
  try {
    return await runSchedule(backend, wire, schedule);
  } finally {
    await wire.close();
  }
}

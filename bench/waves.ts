/** Twenty creates on a sidecar that has just started, then one more. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Controller } from "../test/e2e/support/site.js";
import { type Arena, inArena, wave } from "./arena.js";
import type { ByContestant, Contestant, Memory, Round } from "./results.js";
import { residentMiB } from "./usage.js";

/** Lets the lab and the controllers finish what the previous step started. */
const REST_MS = 15_000;

/** The contestants take turns, so that a drift of the machine's speed favours neither. */
export async function measureWaves(
  contestants: Contestant[],
  count: number,
): Promise<{ rounds: ByContestant<Round[]> }> {
  const rounds: ByContestant<Round[]> = {};
  for (let index = 1; index <= count; index++) {
    for (const contestant of contestants) {
      const round = await inArena(contestant, [], measureRound);
      console.error(`waves, round ${index}, ${contestant.name}: ${JSON.stringify(round)}`);
      rounds[contestant.name] = [...(rounds[contestant.name] ?? []), round];
    }
  }
  return { rounds };
}

async function measureRound(arena: Arena): Promise<Round> {
  await sleep(REST_MS);
  const idle = await memoryOf(arena.sidecar, "VmRSS");
  // From the sidecar's start, or its one login would fall outside the count.
  const twenty = await wave(arena, "a", 20, 20, 0);
  await sleep(REST_MS);
  const one = await wave(arena, "a", 21, 21);
  return { one, twenty, idle, peak: await memoryOf(arena.sidecar, "VmHWM") };
}

async function memoryOf(sidecar: Controller, field: "VmRSS" | "VmHWM"): Promise<Memory> {
  const [driver] = await sidecar.childPids();
  return { controller: await residentMiB(sidecar.pid, field), driver: driver ? await residentMiB(driver, field) : 0 };
}

/** The figures of docs/capacity.md. */
import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../src/support/clock.js";
import { autoscaledPool, fixedPool, hungryNeighbour, rivals, writesBetweenLists } from "./stories.js";

const asked = Number(process.env.FAULTS_MOMENTS);

/** Runs the story for moments of return that are spread over a period, and over the controller's minute. */
async function atMoments<T>(byDefault: number, story: (moment: number) => Promise<T>): Promise<T[]> {
  const count = asked || byDefault;
  const all: T[] = [];
  for (let index = 0; index < count; index++) all.push(await story((index + ((index * 0.618 + 0.3) % 1)) / count));
  return all;
}

function report(title: string, runs: Record<string, number>[]) {
  const ranges = Object.keys(runs[0]).map((key) => {
    const sorted = runs.map((run) => Math.round(run[key] * 10) / 10).sort((a, b) => a - b);
    return `${key} ${sorted[0]} to ${sorted.at(-1)}, median ${sorted[sorted.length >> 1]}`;
  });
  if (asked) console.log(`${title}, ${runs.length} runs:\n${ranges.join("\n")}`);
}

describe("after 2 hours without hosts", { timeout: 3_600_000 }, () => {
  it.for([
    { machines: 10, period: 30, moments: 6, attempts: 4, minutes: 10 },
    { machines: 1, period: 30, moments: 6, attempts: 1, minutes: 32 },
    { machines: 300, period: 10, moments: 1, attempts: 4, minutes: 8, restart: true },
  ])("$machines Machines come up on their first volumes", async ({ period, moments, attempts, minutes, ...pool }) => {
    const runs = await atMoments(moments, (moment) => fixedPool({ ...pool, periodMs: period * MINUTE, moment }));
    report(`${pool.machines} Machines`, runs);
    for (const run of runs) {
      expect(run).toMatchObject({
        volumesMade: pool.machines,
        volumesDeleted: 0,
        replaced: 0,
        mostAttemptsInPeriod: attempts,
      });
      expect(run.recoveryMinutes).toBeLessThanOrEqual(minutes);
    }
  });

  it("each later try of the autoscaler costs one volume, and the first with room succeeds whole", async () => {
    const runs = await atMoments(6, (moment) => autoscaledPool({ periodMs: 30 * MINUTE, moment }));
    report(
      "autoscaler",
      runs.map((tries) => ({ tries: tries.length })),
    );
    for (const [first, ...later] of runs) {
      expect(first).toEqual({ hadRoom: false, refused: 5, volumesMade: 5 });
      expect(later.pop()).toMatchObject({ refused: 0, volumesMade: 5 });
      expect(later.length).toBeGreaterThan(3);
      for (const one of later) expect(one).toEqual({ hadRoom: false, refused: 5, volumesMade: 1 });
    }
  });

  it.each([0, 60])(
    "Machines that may wait for %i minutes have been replaced, and their successors come up",
    async (minutes) => {
      const run = await fixedPool({ machines: 10, periodMs: 30 * MINUTE, maxWaitMs: minutes * MINUTE });
      expect(run.replaced).toBeGreaterThanOrEqual(10 * Math.floor(120 / (minutes + 21)));
      expect(run.volumesMade - run.volumesDeleted).toBe(10);
      expect(run.recoveryMinutes).toBeLessThan(10);
    },
  );
});

it("a healthy class that lacks one volume takes one volume and no port", async () => {
  const { minutes, ...taken } = await hungryNeighbour();
  expect(taken).toEqual({ volumesTaken: 1, portsTaken: 0 });
  expect(minutes).toBeLessThan(1);
});

it.each([0, 2 * SECOND, 5 * MINUTE])(
  "two classes without hosts, %i ms apart, stop taking each other's volumes",
  async (lagMs) => {
    expect((await rivals(lagMs)).volumesMade).toBeLessThanOrEqual(4);
  },
);

it("a list that classes share shows what the driver has just created and deleted", async () => {
  expect(await writesBetweenLists()).toEqual({ before: [], created: ["m"], deleted: [] });
});

import { describe, expect, it } from "vitest";
import { useManualClock } from "../../test/support/manual-clock.js";
import { LateWrites } from "./late-writes.js";

const { signal } = new AbortController();

describe("LateWrites", () => {
  it("holds back, for 10 s, only Machines that were cut off or are older than the process", async () => {
    const clock = useManualClock();
    const writes = new LateWrites(clock);
    await clock.advance(3000);
    writes.cutOff("cut off");
    const machines = { "cut off": 1000, older: -1000, newer: 1000, undated: undefined };
    const times = Object.entries(machines).map(async ([name, createdAt]) => {
      await writes.waitOut(name, createdAt, signal);
      return [name, clock.now()];
    });
    await clock.advance(60_000);
    expect(Object.fromEntries(await Promise.all(times))).toEqual({
      "cut off": 13_000,
      older: 10_000,
      newer: 3000,
      undated: 3000,
    });
  });
});

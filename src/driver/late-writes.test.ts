import { describe, expect, it } from "vitest";
import { useManualClock } from "../../test/support/manual-clock.js";
import { LateWrites } from "./late-writes.js";
import { Tenure } from "./tenure.js";

const { signal } = new AbortController();

describe("LateWrites", () => {
  it("holds back, for 10 s, only Machines that were cut off or are older than the process", async () => {
    const clock = useManualClock();
    const tenure = new Tenure(clock);
    tenure.noteCall();
    const writes = new LateWrites(clock, tenure);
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

  it("counts from the handover, for a driver that has waited for the leader election", async () => {
    const clock = useManualClock();
    const tenure = new Tenure(clock);
    await clock.advance(60_000);
    tenure.noteCall();
    const writes = new LateWrites(clock, tenure);
    expect(writes.landedBy("of the old leader", 50_000)).toBe(65_000);
    expect(writes.landedBy("made since", 59_000)).toBeLessThan(0);
  });
});

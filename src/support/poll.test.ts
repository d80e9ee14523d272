import { expect, it } from "vitest";
import { type ManualClock, useManualClock } from "../../test/support/manual-clock.js";
import { MINUTE, SECOND } from "./clock.js";
import { lookForLateWrite, type Pace, poll, WaitTimeout } from "./poll.js";

const options = { signal: new AbortController().signal, timeoutMs: 20 * MINUTE, what: "the server" };

/** The times of the looks, from the start, at something that takes `ms`. */
async function looksAt(clock: ManualClock, ms: number, pace?: Pace) {
  const began = clock.now();
  const times: number[] = [];
  const done = poll({ ...options, clock, pace }, async () => {
    times.push(clock.now() - began);
    return clock.now() - began >= ms || undefined;
  });
  await clock.advance(ms + MINUTE);
  await done;
  return times;
}

it("takes any value but undefined as the end", async () => {
  expect(await poll({ ...options, clock: useManualClock() }, async () => false)).toBe(false);
});

it("looks at once, then ever less often, but at least every 12 s", async () => {
  const times = await looksAt(useManualClock(), 5 * MINUTE);
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  expect(times.slice(0, 3)).toEqual([0, 500, 1000]);
  expect(gaps.at(-1)).toBe(8 * SECOND);
  expect(Math.max(...gaps)).toBeLessThanOrEqual(12 * SECOND);
});

it("makes waits that began at different times look at the same moments", async () => {
  const clock = useManualClock();
  await clock.advance(137);
  const times = await looksAt(clock, 30 * SECOND);
  expect(times.slice(1).filter((time) => (time + 137) % 500 !== 0)).toEqual([]);
});

it("needs fewer looks once it knows the pace, and is not slowed by one slow operation", async () => {
  const clock = useManualClock();
  const pace: Pace = {};
  const first = await looksAt(clock, 6 * SECOND, pace);
  expect((await looksAt(clock, 6 * SECOND, pace)).length).toBeLessThan(first.length);
  await looksAt(clock, 5 * MINUTE, pace);
  expect(pace.expectedMs).toBeLessThan(8 * SECOND);
});

it("looks every 8 s in a crowd, and at the usual pace once that has gone", async () => {
  const clock = useManualClock();
  const pace: Pace = {};
  const crowd = Array.from({ length: 8 }, () =>
    poll({ ...options, clock, pace }, async () => clock.now() >= 8 * SECOND || undefined),
  );
  expect(await looksAt(clock, 17 * SECOND, pace)).toEqual([8000, 16_000, 18_000]);
  await Promise.all(crowd);
  expect(pace.waits).toBe(0);
});

it("looks at the pace of its crowd, though no other wait of its kind has begun", async () => {
  expect(await looksAt(useManualClock(), 9 * SECOND, { crowd: { size: 9 } })).toEqual([8000, 16_000]);
});

it("says what it waited for at the deadline", async () => {
  const clock = useManualClock();
  const failure = poll({ ...options, clock }, async () => undefined).catch((error) => error);
  await clock.advance(21 * MINUTE);
  expect(await failure).toEqual(new WaitTimeout("waited 20m for the server"));
});

it("ends with the signal's reason", async () => {
  const clock = useManualClock();
  const controller = new AbortController();
  const waiting = poll({ ...options, clock, signal: controller.signal }, async () => controller.abort("enough"));
  await expect(waiting).rejects.toBe("enough");
});

it("gives up on a late write only after a look that began 10 s in, however slow the looks are", async () => {
  const clock = useManualClock();
  const starts: number[] = [];
  const search = lookForLateWrite(clock, options.signal, () => {
    starts.push(clock.now());
    return clock.sleep(11 * SECOND);
  });
  await clock.advance(MINUTE);
  expect(await search).toBeUndefined();
  expect(starts.map((time) => time >= 10 * SECOND)).toEqual([false, true]);
});

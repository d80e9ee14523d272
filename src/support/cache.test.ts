import { expect, it, vi } from "vitest";
import { useManualClock } from "../../test/support/manual-clock.js";
import { gate } from "../conformance/gate.js";
import { createCache } from "./cache.js";

function counter() {
  let count = 0;
  return async () => ++count;
}

it("shares one load, and counts the lifetime from its end", async () => {
  const clock = useManualClock();
  const cache = createCache<string>(clock, 1000);
  const slow = gate<string>();
  const load = vi.fn(() => slow.promise);
  const first = cache.get("k", load);
  await clock.advance(5000);
  const second = cache.get("k", load);
  slow.open("v");
  expect(await Promise.all([first, second])).toEqual(["v", "v"]);

  await clock.advance(999);
  await cache.get("k", load);
  expect(load).toHaveBeenCalledTimes(1);
  await clock.advance(1);
  await cache.get("k", load);
  expect(load).toHaveBeenCalledTimes(2);
});

it("lets a value set its own lifetime", async () => {
  const clock = useManualClock();
  const cache = createCache<number>(clock, (value) => value * 1000);
  const load = counter();
  const seen = [];
  for (let second = 0; second < 4; second++) {
    seen.push(await cache.get("k", load));
    await clock.advance(1000);
  }
  expect(seen).toEqual([1, 2, 2, 3]);
});

it("does not remember a failure", async () => {
  const cache = createCache<number>(useManualClock(), 1000);
  await expect(cache.get("k", () => Promise.reject(new Error("down")))).rejects.toThrow("down");
  expect(await cache.get("k", counter())).toBe(1);
});

it("loads once more when many callers drop the same stale value", async () => {
  const cache = createCache<number>(useManualClock(), 1000);
  const load = counter();
  const stale = await cache.get("k", load);
  const renew = () => {
    cache.drop("k", stale);
    return cache.get("k", load);
  };
  expect([...(await Promise.all([renew(), renew()])), await renew()]).toEqual([2, 2, 2]);
});

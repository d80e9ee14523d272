import { expect, it, vi } from "vitest";
import { useManualClock } from "../../test/support/manual-clock.js";
import { gate } from "../conformance/gate.js";
import { MINUTE } from "./clock.js";
import { createPool, type Pool } from "./pool.js";

const open = () => ({ close: vi.fn() });
const get = (pool: Pool<ReturnType<typeof open>>, key: string) => pool.use(key, open, async (value) => value);

it("keeps one connection for each key, and closes one that was idle for two hours", async () => {
  const clock = useManualClock();
  const pool = createPool<ReturnType<typeof open>>(clock);
  const [rotated, current] = [await get(pool, "old"), await get(pool, "new")];
  await clock.advance(119 * MINUTE);
  await get(pool, "new");
  expect(rotated.close).not.toHaveBeenCalled();

  await clock.advance(2 * MINUTE);
  expect(await get(pool, "new")).toBe(current);
  expect(rotated.close).toHaveBeenCalledOnce();
  expect(current.close).not.toHaveBeenCalled();
  expect(await get(pool, "old")).not.toBe(rotated);
});

it("closes every connection, even if one fails to", async () => {
  const pool = createPool<ReturnType<typeof open>>(useManualClock());
  (await get(pool, "a")).close.mockImplementation(() => {
    throw new Error("no logout");
  });
  const other = await get(pool, "b");
  await pool.close();
  expect(other.close).toHaveBeenCalledOnce();
});

it("keeps 256 connections, and past that closes those idle longest, but none that is in use", async () => {
  const clock = useManualClock();
  const pool = createPool<ReturnType<typeof open>>(clock);
  const busy = open();
  const call = gate();
  void pool.use(
    "busy",
    () => busy,
    () => call.promise,
  );
  const others = [];
  for (let index = 0; index < 258; index++) {
    await clock.advance(1);
    others.push(await get(pool, `secret ${index}`));
  }
  expect(others.flatMap(({ close }, index) => (close.mock.calls.length > 0 ? [index] : []))).toEqual([0, 1, 2]);
  expect(busy.close).not.toHaveBeenCalled();
});

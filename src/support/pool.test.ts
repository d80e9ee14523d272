import { expect, it, vi } from "vitest";
import { useManualClock } from "../../test/support/manual-clock.js";
import { MINUTE } from "./clock.js";
import { createPool } from "./pool.js";

const open = () => ({ close: vi.fn() });

it("keeps one connection for each key, and closes one that was idle for two hours", async () => {
  const clock = useManualClock();
  const pool = createPool(clock);
  const [rotated, current] = [pool.get("old", open), pool.get("new", open)];
  await clock.advance(119 * MINUTE);
  pool.get("new", open);
  expect(rotated.close).not.toHaveBeenCalled();

  await clock.advance(2 * MINUTE);
  expect(pool.get("new", open)).toBe(current);
  expect(rotated.close).toHaveBeenCalledOnce();
  expect(current.close).not.toHaveBeenCalled();
  expect(pool.get("old", open)).not.toBe(rotated);
});

it("closes every connection, even if one fails to", async () => {
  const pool = createPool<ReturnType<typeof open>>(useManualClock());
  pool.get("a", open).close.mockImplementation(() => {
    throw new Error("no logout");
  });
  const other = pool.get("b", open);
  await pool.close();
  expect(other.close).toHaveBeenCalledOnce();
});

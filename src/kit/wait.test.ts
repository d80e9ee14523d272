import { expect, it } from "vitest";
import { createTestClock } from "../conformance/test-clock.js";
import { MINUTE, SECOND } from "../support/clock.js";
import { WaitTimeout } from "../support/poll.js";
import { waitFor } from "./wait.js";

/** The last state lasts. */
async function endOf(states: string[], before?: string) {
  const clock = createTestClock(0);
  const state = await waitFor(
    { clock, signal: new AbortController().signal },
    {
      what: "it to go",
      before,
      timeoutMs: MINUTE,
      read: async () => (states.length > 1 ? states.shift() : states[0]),
      isDone: (now) => now === "gone",
      hasFailed: (now) => now === "error",
    },
  );
  return { state, ms: clock.now() };
}

it("ends with the resource's failure", async () => {
  expect(await endOf(["going", "error", "gone"])).toMatchObject({ state: "error" });
});

it("waits past a failure from before the write", async () => {
  expect(await endOf(["error", "error", "going", "gone"], "error")).toMatchObject({ state: "gone" });
});

it("ends with a failure that has come back", async () => {
  expect(await endOf(["error", "going", "error", "gone"], "error")).toMatchObject({ state: "error" });
});

it("ends with an old failure that the write does not clear", async () => {
  const { state, ms } = await endOf(["error"], "error");
  expect(state).toBe("error");
  expect(ms).toBeLessThan(30 * SECOND);
});

it("has a deadline", async () => {
  await expect(endOf(["going"])).rejects.toThrow(WaitTimeout);
});

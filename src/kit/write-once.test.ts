import { expect, it, vi } from "vitest";
import { createTestClock } from "../conformance/test-clock.js";
import { DriverError } from "./errors.js";
import { writeOnce } from "./write-once.js";

const lost = new DriverError("Unavailable", "the answer was lost", { outcomeUnknown: true });
const refused = new DriverError("AlreadyExists", "it exists");

async function outcomeOf(failure: DriverError, find: () => Promise<unknown>, mayBeDone?: () => boolean) {
  const send = vi.fn(() => Promise.reject(failure));
  const waiter = { clock: createTestClock(), signal: new AbortController().signal };
  const outcome = await writeOnce(waiter, { send, find, mayBeDone }).catch((error) => error);
  expect(send).toHaveBeenCalledOnce();
  return outcome;
}

it("finds a write that shows late", async () => {
  const find = vi.fn().mockResolvedValueOnce(undefined).mockResolvedValueOnce(false).mockResolvedValue("made");
  expect(await outcomeOf(lost, find)).toBe("made");
});

it("leaves the outcome unknown if nothing shows", async () => {
  expect(await outcomeOf(lost, async () => undefined)).toMatchObject({ code: "Unavailable", outcomeUnknown: true });
});

it("is Unavailable if the look fails, whatever the look's own code", async () => {
  expect(await outcomeOf(lost, () => Promise.reject(new DriverError("PermissionDenied", "no list")))).toMatchObject({
    code: "Unavailable",
    outcomeUnknown: true,
    message: "the answer was lost; no list",
  });
});

it("looks after a refusal only if that can come from an earlier sending", async () => {
  const mayBeDone = () => true;
  expect(await outcomeOf(refused, async () => "made")).toBe(refused);
  expect(await outcomeOf(refused, async () => "made", mayBeDone)).toBe("made");
  expect(await outcomeOf(refused, async () => undefined, mayBeDone)).toBe(refused);
});

/** The figure of docs/performance.md. */
import { expect, it } from "vitest";
import { MINUTE } from "../../src/support/clock.js";
import { fleet } from "./stories.js";

it("after 2 hours without hosts, 1,000 Machines in 10 classes have told their story in 40 Events", async () => {
  const stories = await fleet(60 * MINUTE);
  const reasons = stories.map((story) => story.map(({ reason }) => reason));
  expect(reasons).toEqual(Array(10).fill(["HoldBegun", "StillHeld", "StillHeld", "HoldEnded"]));
  for (const [, reminder] of stories) expect(reminder.message).toContain("Waiting: 100 Machines.");
});

import { expect, it } from "vitest";
import { MINUTE } from "../support/clock.js";
import { PERIOD_FLAG, PERIOD_VARIABLE, periodMs, processPeriod } from "./period.js";

it.each([
  [undefined, undefined, 10],
  [undefined, "", 10],
  [undefined, "1h30m", 90],
  ["2m", "1h", 2],
  ["0", "1h", 10],
  [undefined, "0s", 10],
])("makes of flag %j and variable %j a period of %d minutes", (flag, variable, minutes) => {
  expect(periodMs(processPeriod(flag, { [PERIOD_VARIABLE]: variable }).value)).toBe(minutes * MINUTE);
});

it("refuses a negative flag and a bad variable together, by name", () => {
  expect(() => processPeriod("-1m", { [PERIOD_VARIABLE]: "30" })).toThrow(
    new RegExp(`^${PERIOD_FLAG}: must be a Go duration.*; ${PERIOD_VARIABLE}: must be a Go duration`),
  );
});

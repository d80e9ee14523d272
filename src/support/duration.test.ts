import fc from "fast-check";
import { expect, it } from "vitest";
import { formatDuration, parseDuration } from "./duration.js";

it.each([
  ["0", 0],
  ["-0", 0],
  ["+5s", 5000],
  ["1h30m", 5_400_000],
  ["1.5h", 5_400_000],
  [".5s", 500],
  ["5.s", 5000],
  ["30s1m", 90_000],
  ["250ms", 250],
  ["2000µs", 2],
  ["-1m", -60_000],
  ["2562047h", 2562047 * 3_600_000],
])("reads %s as Go does", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

it.each(["", "10", "1d", "10M", " 1m", "1m ", "1 m", "m", ".s", "1m30", "--1s", "1m-1s", "1e3s", "2562048h"])(
  "refuses %j as Go does",
  (text) => expect(parseDuration(text)).toBeUndefined(),
);

it.each([
  [250, "250ms"],
  [45_000, "45s"],
  [600_000, "10m"],
  [3_605_000, "1h5s"],
])("writes %d ms as %s", (ms, text) => {
  expect(formatDuration(ms)).toBe(text);
});

it("reads back any whole number of seconds that it wrote", () => {
  const roundTrip = fc.property(fc.nat(10_000_000), (s) => parseDuration(formatDuration(s * 1000)) === s * 1000);
  fc.assert(roundTrip, { seed: 1 });
});

import { expect, it } from "vitest";
import { parseQuantity } from "./quantity.js";

it.each([
  [4, 4],
  ["4", 4],
  ["500m", 0.5],
  ["1.5Gi", 1.5 * 2 ** 30],
  ["4G", 4e9],
  ["1E", 1e18],
  ["1E3", 1000],
  ["+.5k", 500],
])("reads %j", (value, amount) => expect(parseQuantity(value)).toBe(amount));

it.each([0.5, true, "", "4GB", "4gi", "4 Gi", "4K", "Gi", "1e3Gi", "4\n"])("refuses %j", (value) =>
  expect(parseQuantity(value)).toBeUndefined(),
);

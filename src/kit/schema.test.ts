import { expect, it } from "vitest";
import * as z from "zod";
import { wholeNumber } from "../providers/shared/fields.js";
import { formatFault } from "./faults.js";
import { faultsOf, parseOrRefuse, secretText } from "./schema.js";

const schema = z.strictObject({
  flavorName: z.string().min(1),
  size: wholeNumber().optional(),
  mode: z.enum(["a", "b"]).optional(),
  networks: z.array(z.strictObject({ id: z.string() })).optional(),
  tags: z.record(z.string().max(3, "is too long a key"), z.string()).optional(),
});

it.each([
  [{ flavorName: undefined }, "spec.flavorName: is required"],
  [{ flavorName: "" }, "spec.flavorName: must not be empty"],
  [{ size: 1.5 }, "spec.size: must be a whole number"],
  [{ mode: "c" }, 'spec.mode: must be "a" or "b"'],
  [{ networks: {} }, "spec.networks: must be a list"],
  [{ networks: [{ id: "x", vlan: 1 }] }, "spec.networks[0].vlan: is not a known field (allowed are id)"],
  [{ flavourName: "x" }, 'spec.flavourName: is not a known field (did you mean "flavorName"?)'],
  [{ tags: { a: 1 } }, "spec.tags.a: must be a string, not a number: put the value in quotes"],
  [{ tags: { long: "" } }, "spec.tags.long: is too long a key"],
])("says of %j: %s", (change, message) => {
  expect(faultsOf(schema, { flavorName: "small", ...change }, ["spec"]).map(formatFault)).toEqual([message]);
});

it("refuses with one error that names every fault", () => {
  expect(() => parseOrRefuse(schema, { mode: "c" }, ["spec"])).toThrow(
    expect.objectContaining({
      code: "InvalidArgument",
      message: 'spec.flavorName: is required; spec.mode: must be "a" or "b"',
    }),
  );
});

it("names 20 faults, and counts the rest", () => {
  const networks = Array(21).fill({});
  expect(() => parseOrRefuse(schema, { flavorName: "x", networks }, [])).toThrow(
    /networks\[19\].id: is required; and 1 more fault$/,
  );
});

it("tells the length of a huge key in its place", () => {
  expect(() => parseOrRefuse(schema, { flavorName: "x", ["k".repeat(100_000)]: 1 }, ["spec"])).toThrow(
    /^spec.\(a key of 100000 characters\): is not a known field/,
  );
});

it("trims a Secret's values, a byte order mark too, and drops blank ones", () => {
  expect(secretText({ user: Buffer.from("\ufeffdemo\r\n"), domain: Buffer.from(" \n") })).toEqual({ user: "demo" });
});

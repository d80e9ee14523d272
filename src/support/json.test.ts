import { expect, it } from "vitest";
import { nestsDeeperThan, parseJson, valueAt } from "./json.js";

it("gives undefined for text that is not JSON", () => {
  expect([parseJson('{"a":1}'), parseJson("<html>"), parseJson("")]).toEqual([{ a: 1 }, undefined, undefined]);
});

it("follows a path through maps only", () => {
  const root = { a: { b: 0, list: ["x"], nothing: null } };
  expect(valueAt(root, "a", "b")).toBe(0);
  expect(valueAt(root, "a", "list", "0")).toBeUndefined();
  expect(valueAt(root, "a", "nothing", "c")).toBeUndefined();
});

it("measures depth exactly, and survives a depth that would overflow the stack", () => {
  expect([nestsDeeperThan({ a: [1] }, 2), nestsDeeperThan({ a: [{}] }, 2)]).toEqual([false, true]);
  expect(nestsDeeperThan(JSON.parse("[".repeat(100_000) + "]".repeat(100_000)), 32)).toBe(true);
});

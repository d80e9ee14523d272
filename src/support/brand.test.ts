import { expect, it } from "vitest";
import { brand } from "./brand.js";

function copyOfKit() {
  class Parent extends Error {}
  class Child extends Parent {}
  brand(Parent, "Parent");
  return { Parent, Child };
}

it("accepts the instances of another copy, and of its subclasses", () => {
  const [ours, theirs] = [copyOfKit(), copyOfKit()];
  for (const error of [new theirs.Parent(), new theirs.Child()]) expect(error instanceof ours.Parent).toBe(true);
  for (const other of [new Error(), null, undefined, "text"]) expect(other instanceof ours.Parent).toBe(false);
});

it("leaves a subclass to its own instances", () => {
  const { Parent, Child } = copyOfKit();
  expect([new Child() instanceof Child, new Parent() instanceof Child]).toEqual([true, false]);
});

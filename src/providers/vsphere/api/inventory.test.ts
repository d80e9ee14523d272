import { expect, it } from "vitest";
import { matching } from "./inventory.js";
import { Ref } from "./xml.js";

const entities = ["nodes", "old/nodes", "a/deep", "b/deep", "10.0.0.0%2f24"].map((tail, index) => ({
  ref: new Ref("Network", `network-${index}`),
  name: tail.split("/").at(-1) as string,
  path: `/dc/network/${tail}`,
  parent: undefined,
}));

it.each([
  ["nodes", [0]],
  ["./old/nodes/", [1]],
  ["/dc/network/old/nodes", [1]],
  ["deep", [2, 3]],
  ["10.0.0.0/24", [4]],
  ["10.0.0.0%2f24", [4]],
  ["network-2", [2]],
  ["odes", []],
  ["n*", []],
])("takes %s for the entities %j", (typed, expected) => {
  expect(matching(entities, "/dc/network", typed).map((one) => entities.indexOf(one))).toEqual(expected);
});

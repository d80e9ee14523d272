import { expect, it } from "vitest";
import { didYouMean, nearest } from "./nearest.js";

const FIELDS = ["imageID", "imageName", "flavorName", "subnetID", "subnetIDs"];

it.each([
  ["flavourName", "flavorName"],
  ["IMAGEID", "imageID"],
  ["subnetIds", "subnetIDs"],
  ["imgaeDI", "imageID"],
  ["flavorNameXYZ", "flavorName"],
  ["flavorNameWXYZ", undefined],
  ["region", undefined],
  ["", undefined],
])("takes %j for %s", (typed, meant) => {
  expect(nearest(typed, FIELDS)).toBe(meant);
});

it("offers nothing for a text that is too long to be a name", () => {
  expect([512, 513].map((length) => nearest("a".repeat(length), ["b".padEnd(length, "a")])?.[0])).toEqual([
    "b",
    undefined,
  ]);
});

it("words a hint only when there is one", () => {
  expect([didYouMean("imageNam", FIELDS), didYouMean("zone", FIELDS)]).toEqual([' (did you mean "imageName"?)', ""]);
});

import { expect, it } from "vitest";
import { didYouMean, nearest } from "./nearest.js";

const FIELDS = ["imageID", "imageName", "flavorName", "subnetID", "subnetIDs"];

it.each([
  ["flavourName", "flavorName"],
  ["IMAGEID", "imageID"],
  ["subnetIds", "subnetIDs"],
  ["region", undefined],
  ["", undefined],
])("takes %j for %s", (typed, meant) => {
  expect(nearest(typed, FIELDS)).toBe(meant);
});

it("words a hint only when there is one", () => {
  expect([didYouMean("imageNam", FIELDS), didYouMean("zone", FIELDS)]).toEqual([' (did you mean "imageName"?)', ""]);
});

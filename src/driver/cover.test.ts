import fc from "fast-check";
import { expect, it } from "vitest";
import { sum } from "../support/sum.js";
import { fewestThatCover } from "./cover.js";

const SPACE = { resource: "storage", scope: "project p" } as const;

function taken(sizes: number[], ...shortages) {
  const offers = sizes.map((amount, index) => ({
    machine: `m-${index}`,
    part: { kind: "volume", id: `${index}`, uses: [{ ...SPACE, amount }] },
  }));
  return fewestThatCover(offers, shortages).map(({ part }) => part.uses[0].amount);
}

it.each([
  ["the smallest part that is enough", [100, 20, 50], [{ ...SPACE, amount: 30 }], [50]],
  ["the largest, for a lack of unknown size", [20, 100, 50], [SPACE], [100]],
  ["nothing, if all would not be enough", [20, 50], [{ ...SPACE, amount: 71 }], []],
  ["nothing, if something else lacks too", [20], [SPACE, { resource: "cores", scope: SPACE.scope }], []],
  [
    "what one of several places lacks",
    [20],
    [{ resource: "hosts", scope: "node n" }, { ...SPACE, scope: "q" }, SPACE],
    [20],
  ],
  ["nothing in another scope", [20], [{ ...SPACE, scope: "project q" }], []],
])("takes %s", (_, sizes, shortages, expected) => {
  expect(taken(sizes, ...shortages)).toEqual(expected);
});

it("makes room in the one place where that takes the fewest parts", () => {
  const offers = ["x", "x", "y"].map((scope) => ({
    machine: scope,
    part: { uses: [{ ...SPACE, scope, amount: 10 }] },
  }));
  const shortages = [
    { ...SPACE, scope: "x", amount: 20 },
    { ...SPACE, scope: "y", amount: 5 },
  ];
  expect(fewestThatCover(offers, shortages)).toEqual([offers[2]]);
});

it("covers the lack whenever it can, and no smaller choice would", () => {
  const size = fc.integer({ min: 1, max: 60 });
  const property = fc.property(fc.array(size, { maxLength: 8 }), size, fc.nat(3), (sizes, unit, times) => {
    const amount = unit * (times + 1);
    const chosen = taken(sizes, { ...SPACE, amount });
    expect(sum(chosen) >= amount).toBe(sum(sizes) >= amount);
    const oneFewer = sizes.toSorted((a, b) => b - a).slice(0, Math.max(chosen.length - 1, 0));
    expect(sum(oneFewer)).toBeLessThan(amount);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

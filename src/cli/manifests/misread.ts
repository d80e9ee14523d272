/** Finds what a providerSpec would lose on its way from YAML to JSON. */
import { isMap } from "yaml";
import type { Fault, FieldPath } from "../../kit/faults.js";
import { type Located, pairsOf } from "../yaml/located.js";
import { readUnquoted } from "../yaml/scalars.js";

export function misreadFaults(located: Located, path: FieldPath): Fault[] {
  const { value, node } = located;
  if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    const what = Number.isFinite(value) ? "is too large a number to keep its digits" : "is not a finite number";
    return [{ path, message: `${what}; if it is text, put it in quotes` }];
  }
  if (!isMap(node)) return located.items.flatMap((item, index) => misreadFaults(item, [...path, index]));
  return [...pairsOf(node)].flatMap(([name, { key }]) => {
    const read = key.type === "PLAIN" && !key.tag ? readUnquoted(name) : name;
    if (read !== null && String(read) === name) return misreadFaults(located.at(name), [...path, name]);
    return { path: [...path, name], message: `kubectl reads this key as ${read}: put it in quotes` };
  });
}

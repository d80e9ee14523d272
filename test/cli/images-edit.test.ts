import fc from "fast-check";
import { expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { applyEdits } from "../../src/cli/images/edit.js";
import { type Edit, Place } from "../../src/cli/images/place.js";
import { parseYaml } from "../../src/cli/yaml/parse.js";

const scalar = fc.constantFrom("a", "1.10", "no", "x: y # z", "- *b", "two\nlines\n", "", 7, true, null);
const { map, value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, fc.array(tie("value"), { maxLength: 3 }), tie("map")),
  map: fc.dictionary(fc.constantFrom("a", "b", "c", "d+e"), tie("value"), { noNullPrototype: true }),
}));
const choices = fc.infiniteStream(fc.record({ action: fc.nat(5), fresh: value }));

/** Edits the place at random, and returns what it must hold afterwards. */
function change(place: Place, stream: Iterator<{ action: number; fresh: unknown }>, edits: Edit[]): unknown {
  const old = place.found.value;
  if (typeof old !== "object" || old === null) return old;
  const { action, fresh } = stream.next().value;
  if (Array.isArray(old)) {
    const kept = place.items.flatMap((item) => {
      if (stream.next().value.action > 1) return [change(item, stream, edits)];
      edits.push(...item.remove());
      return [];
    });
    const added = action < 2 ? [fresh, fresh] : [];
    edits.push(...place.append(added));
    return [...kept, ...added];
  }
  const pairs = place.found.keys.flatMap((key) => {
    const next = stream.next().value;
    if (next.action > 1 || key === "first") return [[key, change(place.at(key), stream, edits)]];
    edits.push(...(next.action === 0 ? place.at(key).remove() : place.at(key).set(next.fresh)));
    return next.action === 0 ? [] : [[key, next.fresh]];
  });
  if (action > 1 || place.found.keys.length === 0) return Object.fromEntries(pairs);
  edits.push(...place.at("added").set(fresh));
  return Object.fromEntries([...pairs, ["added", fresh]]);
}

const yaml = (data: unknown, options = {}) =>
  stringify(data, { compat: "yaml-1.1", aliasDuplicateObjects: false, ...options });

it.each([
  ["YAML", yaml, parse],
  ["YAML with flush lists", (data: unknown) => yaml(data, { indentSeq: false }), parse],
  ["YAML with no last line break", (data: unknown) => yaml(data, { blockQuote: false, indent: 4 }).trimEnd(), parse],
  ["CRLF", (data: unknown) => yaml(data).replaceAll("\n", "\r\n"), parse],
  [
    "YAML with comments",
    (data: unknown) =>
      yaml(data, { blockQuote: false, doubleQuotedAsJSON: true, defaultStringType: "QUOTE_DOUBLE" }).replaceAll(
        "\n",
        " # - a: [\n\n# - b\n",
      ),
    parse,
  ],
  ["flow YAML", (data: unknown) => yaml(data, { collectionStyle: "flow" }), parse],
  ["JSON on one line", (data: unknown) => JSON.stringify(data), JSON.parse],
  ["JSON with tabs", (data: unknown) => JSON.stringify(data, null, "\t"), JSON.parse],
])("any mix of removals, additions and replacements gives the right %s", (_, format, read) => {
  fc.assert(
    fc.property(map, choices, (data, stream) => {
      const text = format({ first: 1, ...data });
      const documents = parseYaml(text, "d.yaml");
      const edits: Edit[] = [];
      const expected = documents.map((document) => change(new Place(document), stream, edits));
      const edited = applyEdits(text, "d.yaml", documents, edits);
      expect([read(edited)]).toEqual(expected);
      if (text.includes("\r")) expect(edited).not.toMatch(/(?<!\r)\n/);
    }),
    { numRuns: 200 },
  );
});

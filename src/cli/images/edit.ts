/** Changes values of a YAML or JSON text in place, so that every other byte stays. */
import { isDeepStrictEqual } from "node:util";
import { isScalar, stringify } from "yaml";
import type { FieldPath } from "../../kit/faults.js";
import { UsageError } from "../usage.js";
import type { Located } from "../yaml/located.js";
import { parseYaml } from "../yaml/parse.js";
import { readUnquoted } from "../yaml/scalars.js";

export interface Edit {
  document: Located;
  /** Of a value that the document has. */
  path: FieldPath;
  value: unknown;
}

/** `documents` are all that `parseYaml` found in `text`. */
export function applyEdits(text: string, file: string, documents: readonly Located[], edits: readonly Edit[]): string {
  const splices = edits.flatMap(({ document, path, value }) => {
    const { node } = document.at(...path);
    if (!node) return [];
    const [start, end] = node.range;
    const bare = typeof value === "string" && isScalar(node) && node.type === "PLAIN" && isSafeBare(value);
    // The range of a block includes its line break.
    return { start, end: start + text.slice(start, end).trimEnd().length, text: bare ? value : JSON.stringify(value) };
  });
  splices.sort((a, b) => b.start - a.start);
  const edited = splices.reduce((all, one) => all.slice(0, one.start) + one.text + all.slice(one.end), text);

  if (
    isDeepStrictEqual(
      valuesIn(edited, file),
      documents.map((document) => expectedOf(document, edits)),
    )
  )
    return edited;
  throw new UsageError(`${file}: a value to replace is shared through a YAML anchor; write it out in each place`);
}

function isSafeBare(value: string): boolean {
  return (
    readUnquoted(value) === value &&
    stringify([value], { compat: "yaml-1.1", collectionStyle: "flow", lineWidth: 0 }) === `[ ${value} ]\n`
  );
}

function valuesIn(text: string, file: string): unknown {
  try {
    return JSON.parse(JSON.stringify(parseYaml(text, file).map(({ value }) => value)));
  } catch {
    return undefined;
  }
}

function expectedOf(document: Located, edits: readonly Edit[]): unknown {
  // Through JSON, since a structured clone would keep aliases shared.
  const copy = JSON.parse(JSON.stringify(document.value));
  for (const { path, value } of edits.filter((edit) => edit.document === document)) {
    path.slice(0, -1).reduce((parent, key) => parent[key], copy)[String(path.at(-1))] = value;
  }
  return copy;
}

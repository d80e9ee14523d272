/** Edits a YAML or JSON text in place, so that all other bytes stay as they are. */
import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../support/group.js";
import { UsageError } from "../usage.js";
import type { Located } from "../yaml/located.js";
import { parseYaml } from "../yaml/parse.js";
import type { Edit } from "./place.js";
import { type Changes, spliceCollection } from "./splice.js";

/** `documents` are all that `parseYaml` found in `text`. */
export function applyEdits(text: string, file: string, documents: readonly Located[], edits: readonly Edit[]): string {
  const splices = documents.flatMap((document) =>
    groupByCollection(document, edits).flatMap(({ path, changes }) => {
      const parent = path.length > 0 ? document.at(...path.slice(0, -1)) : undefined;
      return spliceCollection(text, document.at(...path), changes, parent);
    }),
  );
  // Splices are applied from the end. Of two insertions at one offset, the outer collection's must end up last.
  splices.sort((a, b) => b.start - a.start || b.end - a.end);
  const edited = splices.reduce((all, one) => all.slice(0, one.start) + one.text + all.slice(one.end), text);

  const expected = documents.map((document) => expectedOf(document, edits));
  if (isDeepStrictEqual(valuesIn(edited, file), expected)) return edited;
  throw new UsageError(`${file}: a value to replace is shared through a YAML anchor; write it out in each place`);
}

/** Groups a document's edits by the list or map that they change, the outermost first. */
function groupByCollection(document: Located, edits: readonly Edit[]): { path: Edit["path"]; changes: Changes }[] {
  const own = edits.filter((one) => one.document === document);
  return [...groupBy(own, ({ path }) => JSON.stringify(path.slice(0, -1))).values()]
    .map((group) => ({
      path: group[0].path.slice(0, -1),
      changes: new Map(group.map(({ path, value }) => [String(path.at(-1)), value])),
    }))
    .sort((a, b) => a.path.length - b.path.length);
}

function valuesIn(text: string, file: string): unknown {
  try {
    return JSON.parse(JSON.stringify(parseYaml(text, file).map(({ value }) => value)));
  } catch {
    return undefined;
  }
}

function expectedOf(document: Located, edits: readonly Edit[]): unknown {
  // Copied through JSON, because in a structured clone a YAML alias would still share its anchor's object.
  const copy = JSON.parse(JSON.stringify(document.value));
  for (const { path, value } of edits.filter((edit) => edit.document === document)) {
    path.slice(0, -1).reduce((parent, key) => parent[key], copy)[String(path.at(-1))] = value;
  }
  const withoutRemoved = (_: string, value: unknown): unknown =>
    Array.isArray(value) ? value.filter((item) => item !== undefined) : value;
  return JSON.parse(JSON.stringify(copy, withoutRemoved));
}

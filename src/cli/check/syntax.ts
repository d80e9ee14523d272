/** Finds syntax errors in JSON or YAML user data. The parsers' messages quote the text, so they are never shown. */
import { type Document, isAlias, isMap, isNode, isScalar, parseDocument, visit } from "yaml";
import { parseJson } from "../../support/json.js";
import { NO_ANCHOR, wordsFor } from "../yaml/causes.js";
import { excessOf } from "../yaml/parse.js";

/** Parses as cloud-init does, which allows a repeated key. */
const OPTIONS = { version: "1.1", uniqueKeys: false, prettyErrors: false } as const;

export function jsonFault(whole: string): string | undefined {
  const text = whole.trimEnd();
  if (parseJson(text) !== undefined) return undefined;
  if (beginsJson(text)) return `is JSON that is cut off at ${placeOf(text.length, text)}, so Ignition refuses it`;
  // Node does not report the position of every error, so search for the longest prefix that is still valid.
  let [right, wrong] = [0, text.length];
  while (wrong - right > 1) {
    const middle = Math.floor((right + wrong) / 2);
    if (beginsJson(text.slice(0, middle))) right = middle;
    else wrong = middle;
  }
  return `is not valid JSON at ${placeOf(right, text)}, so Ignition refuses it`;
}

export function cloudConfigFault(text: string): string | undefined {
  const excess = excessOf(text);
  if (excess) return `was not read: it ${excess}`;
  const document = parseDocument(text, OPTIONS);
  const [offset, cause] = firstError(document) ?? strayTab(document, text) ?? [];
  if (offset !== undefined) return `is not valid YAML at ${placeOf(offset, text)}: ${cause}`;
  const { contents } = document;
  const isEmpty = contents === null || (isScalar(contents) && contents.value === null);
  return isEmpty || isMap(contents) ? undefined : "is a cloud-config that is no map of keys, so cloud-init ignores it";
}

/** Whether the text is valid JSON, or the beginning of valid JSON. */
function beginsJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch (caught) {
    const { message } = caught as SyntaxError;
    const [, position] = / at position (\d+)( \(line \d+ column \d+\))?$/.exec(message) ?? [];
    return message.startsWith("Unexpected end") || Number(position) === text.length;
  }
}

function firstError(document: Document): [offset: number, cause: string] | undefined {
  const error = document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
  if (error) return [error.pos[0], wordsFor(error.code)];
  const anchors = new Set<string>();
  let found: [number, string] | undefined;
  visit(document, (key, node) => {
    if (!isNode(node)) return undefined;
    const offset = node.range?.[0] ?? 0;
    if (isAlias(node) && !anchors.has(node.source)) found = [offset, NO_ANCHOR];
    if (key === "key" && isMap(node)) found = [offset, wordsFor("NON_STRING_KEY")];
    if (node.anchor) anchors.add(node.anchor);
    return found && visit.BREAK;
  });
  return found;
}

/** cloud-init's parser is stricter than YAML: it allows a tab only in quotes, a block scalar or a comment. */
function strayTab(document: Document, text: string): [offset: number, cause: string] | undefined {
  const pieces: string[] = [];
  let done = 0;
  visit(document, {
    Scalar(_, { type, range }) {
      if (!range || type === "PLAIN") return;
      pieces.push(text.slice(done, range[0]), " ".repeat(range[1] - range[0]));
      done = range[1];
    },
  });
  const outside = pieces.join("") + text.slice(done);
  const offset = outside.replace(/(?<!\S)#.*/g, (comment) => " ".repeat(comment.length)).indexOf("\t");
  return offset < 0 ? undefined : [offset, "cloud-init takes no tab here; use spaces"];
}

function placeOf(offset: number, text: string): string {
  const lines = text.slice(0, offset).split("\n");
  return `its line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

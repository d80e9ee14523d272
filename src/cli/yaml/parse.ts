/** Parses YAML and JSON as kubectl does, within limits, and with errors that never quote the text. */
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  Lexer,
  LineCounter,
  type Node,
  parseAllDocuments,
  visit,
  type YAMLMap,
} from "yaml";
import { MIB } from "../../support/units.js";
import { labelOf, readText } from "../files.js";
import { UsageError } from "../usage.js";
import { causeOf, NO_ANCHOR } from "./causes.js";
import { Located, mergedBy, type TextMap } from "./located.js";
import { KUBECTL_TAGS } from "./scalars.js";

/** The parser needs some hundred bytes for each token, so the file's size alone does not bound its memory. */
const MAX_TOKENS = 400_000;
const MAX_DOCUMENTS = 10_000;
const MAX_DEPTH = 64;
const MAX_EXPANDED_MIB = 16;
/**
 * Roughly the memory that a value takes in addition to its text, so that a million empty lists do not count as nothing.
 */
const NODE_BYTES = 32;
const TOO_DEEP = `nests deeper than ${MAX_DEPTH} levels`;
/** `uniqueKeys` is off because the library's check takes quadratic time. `checkKeys` finds repeated keys instead. */
const OPTIONS = { merge: true, stringKeys: true, uniqueKeys: false, resolveKnownTags: false, prettyErrors: false };

/** The documents of a file, or of standard input for `-`. */
export async function readYaml(file: string): Promise<Located[]> {
  return parseYaml(await readText(file), labelOf(file));
}

/** Each document of `text` that is not empty. `file` names it in messages. */
export function parseYaml(text: string, file: string): Located[] {
  const lines = new LineCounter();
  let bytes = 0;

  function refuse(offset: number | undefined, cause: string): never {
    throw new UsageError(`${file}:${lines.linePos(offset ?? 0).line}: ${cause}`);
  }

  /**
   * Replaces each alias with its anchor's value, within a size limit. The library's own limit on aliases misses an
   * expansion bomb that is made of empty maps.
   */
  function expand(document: Document): void {
    const anchors = new Map<string, Node>();
    visit(document, (_, node, path) => {
      if (!isNode(node)) return undefined;
      const offset = node.range?.[0];
      if (isAlias(node)) {
        const target = anchors.get(node.source);
        if (!target || path.includes(target)) refuse(offset, NO_ANCHOR);
        return Object.assign(Object.create(target), { range: node.range });
      }
      if (node.anchor) anchors.set(node.anchor, node);
      // An alias makes the visit reach this node again, and it must not then take its anchor's name back from a later
      // node.
      delete node.anchor;
      bytes += NODE_BYTES + (isScalar(node) ? String(node.source).length : 0);
      if (bytes > MAX_EXPANDED_MIB * MIB) refuse(offset, `aliases expand the file to over ${MAX_EXPANDED_MIB} MiB`);
      if (path.length > MAX_DEPTH && path.filter(isCollection).length > MAX_DEPTH) refuse(offset, TOO_DEEP);
    });
  }

  function checkKeys(_: unknown, map: YAMLMap): void {
    const seen = new Set<string>();
    for (const pair of (map as TextMap).items) {
      const { source, range, type } = pair.key;
      if (type === "PLAIN" && /^(\u00a0|\/[/*])/.test(source)) refuse(...causeOf("UNEXPECTED_TOKEN", range[0], text));
      const merged = mergedBy(pair);
      if (merged?.every(isMap) === false) refuse(range[0], '"<<" can merge only maps');
      if (!merged && seen.has(source))
        refuse(range[0], 'this key is repeated; between two objects, put a line with "---"');
      seen.add(source);
    }
  }

  function read(document: Document.Parsed): Located[] {
    // An unknown tag is only a warning, but `password: !abc` would silently become empty.
    const error = document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
    if (error?.code === "RESOURCE_EXHAUSTION") refuse(error.pos[0], TOO_DEEP);
    if (error) refuse(...causeOf(error.code, error.pos[0], text));
    expand(document);
    visit(document, { Map: checkKeys });
    const value: unknown = document.toJS();
    return value === null ? [] : [new Located({ file, lines }, document.contents, value)];
  }

  const excess = excessOf(text);
  if (excess) throw new UsageError(`${file}: ${excess}`);
  // The library makes an Error for each problem and only the first is shown, so skip the cost of stack traces.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const options = { ...OPTIONS, schema: "failsafe", customTags: KUBECTL_TAGS, lineCounter: lines };
    return parseAllDocuments(text, options).flatMap(read);
  } catch (caught) {
    // The parser has run out of stack, at the line that it had come to.
    if (caught instanceof RangeError) refuse(text.length, TOO_DEEP);
    throw caught;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Says which limit the text exceeds, if any. Call it before parsing, since the parser cannot be stopped halfway. */
export function excessOf(text: string): string | undefined {
  let tokens = 0;
  let documents = 0;
  let openedInARow = 0;
  for (const token of new Lexer().lex(text)) {
    if (++tokens > MAX_TOKENS) return `has over ${MAX_TOKENS} YAML tokens`;
    if (token !== " ") openedInARow = /^[-?[{]$/.test(token) ? openedInARow + 1 : 0;
    if (openedInARow > MAX_DEPTH) return TOO_DEEP;
    if (/^(---|\.\.\.)$/.test(token) && ++documents > MAX_DOCUMENTS) return `has over ${MAX_DOCUMENTS} documents`;
  }
  return undefined;
}

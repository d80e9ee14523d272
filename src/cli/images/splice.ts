/** Turns the changes to one list or map into changes to its text, in the style that the text has. */
import { isCollection, isMap, isPair, isScalar, type Pair, type ParsedNode, stringify, type YAMLSeq } from "yaml";
import type { Located } from "../yaml/located.js";
import { readUnquoted } from "../yaml/scalars.js";

/** New values by key or index. Undefined removes one. */
export type Changes = Map<string, unknown>;

export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** An item of a list, or a pair of a map. */
interface Member {
  key: string;
  start: number;
  end: number;
  /** The offset just after a pair's colon, or after the dash of an item in a block list. */
  headEnd: number;
  node: ParsedNode | null;
}

type ParsedPair = Pair<ParsedNode, ParsedNode | null>;
type Collection = Pick<YAMLSeq.Parsed, "flow" | "range"> & { items: (ParsedNode | ParsedPair)[] };

export function spliceCollection(text: string, located: Located, changes: Changes, parent?: Located): Splice[] {
  const { node } = located;
  if (!isCollection(node) || isAlias(text, node)) return [];
  const members = membersOf(text, node);
  const isRemoved = ({ key }: Member): boolean => changes.has(key) && changes.get(key) === undefined;
  const added = [...changes].filter(([key, value]) => value !== undefined && !members.some((one) => one.key === key));
  const additions = isMap(node) ? Object.fromEntries(added) : added.map(([, value]) => value);
  const splices = members.flatMap((member) => {
    const value = changes.get(member.key);
    return value === undefined ? [] : replaceValue(text, member, value, Boolean(node.flow));
  });
  if (members.every(isRemoved) && isCollection(parent?.node)) {
    const self = membersOf(text, parent.node).find((member) => member.node === node);
    return self ? replaceValue(text, self, additions, Boolean(parent.node.flow)) : [];
  }
  const last = members.at(-1);
  if (last && added.length > 0) {
    splices.push(node.flow ? appendToFlow(text, last, additions) : appendToBlock(text, last, additions));
  }
  return [...splices, ...cut(text, members, isRemoved, Boolean(node.flow))];
}

function membersOf(text: string, collection: Collection): Member[] {
  let from = collection.range[0];
  return collection.items.map((item, index) => {
    const end = endOf(text, item);
    if (isPair(item)) {
      const [start, afterKey] = item.key.range;
      return { key: String(item.key), start, end, headEnd: text.indexOf(":", afterKey) + 1, node: item.value };
    }
    // In a block, an item starts at its dash, which the parser does not record.
    const dash = from + text.slice(from, item.range[0]).search(/(?<=^[ \t]*)-/m);
    const start = collection.flow ? item.range[0] : dash;
    from = end;
    return { key: String(index), start, end, headEnd: start + 1, node: item };
  });
}

/**
 * The offset at which an item ends. The parser's range of a block also includes the comments and line breaks after it.
 */
function endOf(text: string, item: ParsedNode | ParsedPair): number {
  if (isPair(item)) return endOf(text, item.value ?? item.key);
  const last = isCollection(item) && !item.flow && !isAlias(text, item) && item.items.at(-1);
  if (last) return endOf(text, last);
  const [start, end] = item.range;
  return start + text.slice(start, end).trimEnd().length;
}

/**
 * `parseYaml` replaces an alias with its anchor's value but keeps the alias's range, so only the text shows an alias.
 */
function isAlias(text: string, node: ParsedNode): boolean {
  return text[node.range[0]] === "*";
}

function replaceValue(text: string, member: Member, value: unknown, inFlow: boolean): Splice[] {
  const { node, headEnd, end } = member;
  const isFilled = typeof value === "object" && value !== null && Object.keys(value).length > 0;
  const start = node?.range[0] ?? end;
  if (inFlow) return [{ start, end, text: isFilled ? toFlow(text, member, value) : toScalar(node, value) }];
  if (!isFilled && start < end && (isScalar(node) || startOfLine(text, start) < headEnd))
    return [{ start, end, text: toScalar(node, value) }];
  // A comment after the key stays on the key's line.
  const headLineEnd = endOfLine(text, headEnd);
  const comment = /^\s+#.*/.exec(text.slice(end <= headLineEnd ? end : headEnd, headLineEnd))?.[0] ?? "";
  const after = isFilled
    ? `${comment}${toBlock(text, value, columnOf(text, member.start) + 2)}`
    : ` ${toScalar(node, value)}${comment}`;
  return [{ start: headEnd, end: endOfLine(text, end), text: after }];
}

function appendToBlock(text: string, last: Member, additions: object): Splice {
  const end = endOfLine(text, last.end);
  return { start: end, end, text: toBlock(text, additions, columnOf(text, last.start)) };
}

function appendToFlow(text: string, last: Member, additions: object): Splice {
  const gap = startsLine(text, last.start) ? lineBreakAt(text, columnOf(text, last.start)) : " ";
  const parts = Object.entries(additions).map(
    ([key, value]) => `${Array.isArray(additions) ? "" : `${JSON.stringify(key)}: `}${toFlow(text, last, value)}`,
  );
  return { start: last.end, end: last.end, text: ["", ...parts].join(`,${gap}`) };
}

/** Removes members: whole lines in block style, and in flow style each member with one comma. */
function cut(text: string, members: Member[], isRemoved: (member: Member) => boolean, inFlow: boolean): Splice[] {
  return members.flatMap((member, index): Splice[] => {
    if (!isRemoved(member)) return [];
    const rest = members.slice(index + 1);
    const opensLine = members.slice(0, index).every(isRemoved) && !startsLine(text, members[0]?.start ?? 0);
    if (rest[0] && (inFlow ? !rest.every(isRemoved) : opensLine)) {
      return [{ start: member.start, end: rest[0].start, text: "" }];
    }
    if (inFlow) return [{ start: members[index - 1]?.end ?? member.start, end: member.end, text: "" }];
    const start = startOfLine(text, member.start);
    return [{ start: start - (text[start - 2] === "\r" ? 2 : 1), end: endOfLine(text, member.end), text: "" }];
  });
}

function toScalar(old: ParsedNode | null, value: unknown): string {
  // Only an unquoted string shows that the text is YAML. JSON has unquoted numbers and booleans too.
  const wasBare = isScalar(old) && old.type === "PLAIN" && typeof old.value === "string";
  return wasBare && typeof value === "string" && isSafeBare(value) ? value : JSON.stringify(value);
}

function isSafeBare(value: string): boolean {
  return (
    readUnquoted(value) === value &&
    stringify([value], { compat: "yaml-1.1", collectionStyle: "flow", lineWidth: 0 }) === `[ ${value} ]\n`
  );
}

/** Formats a value as block YAML, indented to `column`, with a line break before each line. */
function toBlock(text: string, value: unknown, column: number): string {
  const yaml = stringify(value, { compat: "yaml-1.1", lineWidth: 0, blockQuote: false, aliasDuplicateObjects: false });
  return `\n${yaml.trimEnd()}`.replaceAll("\n", lineBreakAt(text, column));
}

/** Formats a value as JSON, on several lines if `sibling` is on a line of its own. */
function toFlow(text: string, sibling: Member, value: unknown): string {
  if (!startsLine(text, sibling.start)) return JSON.stringify(value);
  const step = /^[ \t]+(?=\S)/m.exec(text)?.[0];
  return JSON.stringify(value, null, step).replaceAll("\n", lineBreakAt(text, columnOf(text, sibling.start)));
}

/** A line break and an indentation, of the kinds that the text uses. */
function lineBreakAt(text: string, column: number): string {
  return `${text.includes("\r\n") ? "\r\n" : "\n"}${(/^\s*[[{]\r?\n\t/.test(text) ? "\t" : " ").repeat(column)}`;
}

function startOfLine(text: string, offset: number): number {
  return text.lastIndexOf("\n", offset - 1) + 1;
}

function endOfLine(text: string, offset: number): number {
  return offset + text.slice(offset).search(/\r?\n|$/);
}

function columnOf(text: string, offset: number): number {
  return offset - startOfLine(text, offset);
}

function startsLine(text: string, offset: number): boolean {
  return text.slice(startOfLine(text, offset), offset).trim() === "";
}

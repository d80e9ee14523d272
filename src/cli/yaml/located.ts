import { isMap, isScalar, isSeq, type LineCounter, type Pair, type ParsedNode, type Scalar, type YAMLMap } from "yaml";
import type { FieldPath } from "../../kit/faults.js";
import { isRecord } from "../../support/json.js";

export interface Position {
  file: string;
  line?: number;
}

interface Origin {
  file: string;
  lines: LineCounter;
}

type TextPair = Pair<Scalar.Parsed, ParsedNode | null>;
/** The parser allows only text as a key. */
export type TextMap = YAMLMap<Scalar.Parsed, ParsedNode | null>;

const indexes = new WeakMap<YAMLMap, Map<string, TextPair>>();

/** A value in a YAML file, together with its position there. */
export class Located {
  readonly #origin: Origin;
  /** The value's offset in the file. For a value that the file lacks, it is that of the nearest enclosing value. */
  readonly #offset: number;
  /** Absent for a value that the file lacks. */
  readonly node: ParsedNode | null | undefined;
  readonly value: unknown;

  constructor(origin: Origin, node: ParsedNode | null | undefined, value: unknown, offset = node?.range[0] ?? 0) {
    this.#origin = origin;
    this.#offset = offset;
    this.node = node;
    this.value = value;
  }

  get position(): Required<Position> {
    return { file: this.#origin.file, line: this.#origin.lines.linePos(this.#offset).line };
  }

  /** The value if it is a string, else the empty string. */
  get text(): string {
    return typeof this.value === "string" ? this.value : "";
  }

  /** A scalar as it was typed, so that an unquoted `007` keeps its zeros. Undefined for null, a list or a map. */
  get typed(): string | undefined {
    if (this.value === undefined || typeof this.value === "object") return undefined;
    return typeof this.value !== "string" && isScalar(this.node) ? this.node.source : String(this.value);
  }

  /** The items if the value is a list, else none. */
  get items(): Located[] {
    return Array.isArray(this.value) ? this.value.map((_, index) => this.at(index)) : [];
  }

  /** The keys if the value is a map, else none. */
  get keys(): string[] {
    return isRecord(this.value) ? Object.keys(this.value) : [];
  }

  at(...path: FieldPath): Located {
    return path.reduce<Located>((parent, key) => parent.#child(key), this);
  }

  #child(key: string | number): Located {
    const parent = Object(this.value);
    const value: unknown = Object.hasOwn(parent, key) ? parent[key] : undefined;
    const pair = isMap(this.node) ? pairsOf(this.node).get(String(key)) : undefined;
    const node = isSeq(this.node) ? this.node.items[Number(key)] : pair?.value;
    return new Located(this.#origin, node, value, (pair?.key ?? node)?.range[0] ?? this.#offset);
  }
}

/**
 * A map's pairs by key, including those that `<<` merges in. The map's own pairs win, then those of an earlier merge.
 */
export function pairsOf(map: YAMLMap): Map<string, TextPair> {
  const known = indexes.get(map);
  if (known) return known;
  const { items } = map as TextMap;
  const merged = items.flatMap((pair) => mergedBy(pair) ?? []).filter(isMap);
  const own = items.filter((pair) => !mergedBy(pair));
  const pairs = [...merged.reverse().flatMap((one) => [...pairsOf(one).values()]), ...own];
  const index = new Map(pairs.map((pair) => [pair.key.source, pair]));
  indexes.set(map, index);
  return index;
}

/** What the pair merges in, if its key is `<<`. */
export function mergedBy({ key, value }: TextPair): unknown[] | undefined {
  if (key.source !== "<<" || key.type !== "PLAIN") return undefined;
  return isSeq(value) ? value.items : [value];
}

export function formatPosition({ file, line }: Position): string {
  return line === undefined ? file : `${file}:${line}`;
}

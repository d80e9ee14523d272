import { type Document, isAlias, isMap, isScalar, isSeq, type LineCounter, type ParsedNode } from "yaml";
import type { FieldPath } from "../../kit/faults.js";
import { isRecord } from "../../support/json.js";

export interface Position {
  file: string;
  line?: number;
}

interface Origin {
  file: string;
  lines: LineCounter;
  document: Document;
}

/** A value of a YAML file that knows where it stands. */
export class Located {
  readonly #origin: Origin;
  /** For a value that the file lacks, the offset of the nearest one around it. */
  readonly #offset: number;
  /** Absent for a value that the file lacks, or has only through a merge key. */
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
    const node = isAlias(this.node) ? (this.node.resolve(this.#origin.document) as ParsedNode) : this.node;
    if (isMap(node)) {
      const pair = node.items.find((item) => isScalar(item.key) && String(item.key.value) === String(key));
      return new Located(this.#origin, pair?.value, value, pair?.key.range[0] ?? this.#offset);
    }
    const item = isSeq(node) ? node.items[Number(key)] : undefined;
    return new Located(this.#origin, item, value, item?.range[0] ?? this.#offset);
  }
}

export function formatPosition({ file, line }: Position): string {
  return line === undefined ? file : `${file}:${line}`;
}

import { isDeepStrictEqual } from "node:util";
import type { FieldPath } from "../../kit/faults.js";
import { UsageError } from "../usage.js";
import { formatPosition, type Located } from "../yaml/located.js";

export interface Edit {
  document: Located;
  /** The path of an existing value, or of a new one in an existing list or map. */
  path: FieldPath;
  /** Undefined removes the value. */
  value: unknown;
}

/** A field of a document, which may be absent. Its methods return edits, and none if nothing would change. */
export class Place {
  readonly #document: Located;
  readonly #path: FieldPath;
  readonly found: Located;

  constructor(document: Located, path: FieldPath = []) {
    this.#document = document;
    this.#path = path;
    this.found = document.at(...path);
  }

  /** A scalar as it was typed, else the empty string. */
  get text(): string {
    return this.found.typed ?? "";
  }

  get items(): Place[] {
    return this.found.items.map((_, index) => this.at(index));
  }

  get isSet(): boolean {
    return this.found.value !== undefined && this.found.value !== null;
  }

  at(...path: FieldPath): Place {
    return new Place(this.#document, [...this.#path, ...path]);
  }

  is(other: Place): boolean {
    return this.#document === other.#document && isDeepStrictEqual(this.#path, other.#path);
  }

  set(value: unknown): Edit[] {
    return value === this.found.value ? [] : [{ document: this.#document, path: this.#path, value }];
  }

  /** Like `set`, but leaves an absent field absent. */
  update(value: unknown): Edit[] {
    return this.isSet ? this.set(value) : [];
  }

  remove(): Edit[] {
    return this.set(undefined);
  }

  /** Makes the list if it is absent. */
  append(values: readonly unknown[]): Edit[] {
    if (values.length === 0) return [];
    const { value } = this.found;
    if (this.isSet && !Array.isArray(value)) throw this.fault(`"${this.#path.at(-1)}" must be a list`);
    const { length } = this.found.items;
    return length === 0 ? this.set(values) : values.flatMap((one, index) => this.at(length + index).set(one));
  }

  fault(message: string): UsageError {
    return new UsageError(`${formatPosition(this.found.position)}: ${message}`);
  }
}

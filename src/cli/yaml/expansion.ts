/** Measures what a document would become with its aliases expanded, without expanding them. */

import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from "yaml";
import { MIB } from "../../support/units.js";
import { syntaxFault, YamlFault } from "./fault.js";

export const MAX_DEPTH = 64;
const MAX_EXPANDED_BYTES = 16 * MIB;
/** Roughly what a value costs beside its text. It keeps a million empty lists from counting as nothing. */
const NODE_BYTES = 16;

/** Refuses alias bombs, circular and unknown aliases, and repeated keys. The documents of a file share one budget. */
export function checkExpansion(root: ParsedNode | null, budget: { used: number }): void {
  /** An anchor's entry is undefined while its own node is being read. */
  const anchors = new Map<string, { node: ParsedNode; bytes: number; depth: number } | undefined>();

  /** Charges the node's size to the budget, and returns its depth. */
  function measure(node: ParsedNode | null): number {
    if (!node) return 0;
    const [offset] = node.range;
    const usedBefore = budget.used;
    let depth = 0;
    if (isAlias(node)) {
      const target = anchors.get(node.source);
      if (!target) throw new YamlFault(offset, 'a value starts with "*" and names no earlier anchor; put it in quotes');
      budget.used += target.bytes;
      depth = target.depth;
    } else {
      if (node.anchor) anchors.set(node.anchor, undefined);
      budget.used += NODE_BYTES + (isScalar(node) ? node.source.length : 0);
      for (const child of childrenOf(node)) depth = Math.max(depth, measure(child) + 1);
      if (isMap(node)) checkKeys(node, (value) => (isAlias(value) ? anchors.get(value.source)?.node : value));
      if (node.anchor) anchors.set(node.anchor, { node, bytes: budget.used - usedBefore, depth });
    }
    if (depth > MAX_DEPTH) throw new YamlFault(offset, `nests deeper than ${MAX_DEPTH} levels`);
    if (budget.used > MAX_EXPANDED_BYTES) {
      throw new YamlFault(offset, `aliases expand the file to over ${MAX_EXPANDED_BYTES / MIB} MiB`);
    }
    return depth;
  }

  measure(root);
}

function childrenOf(node: ParsedNode): (ParsedNode | null)[] {
  if (isMap(node)) return node.items.flatMap(({ key, value }) => [key, value]);
  return isSeq(node) ? node.items : [];
}

function checkKeys(map: YAMLMap.Parsed, resolve: (node: unknown) => unknown): void {
  const seen = new Set<string>();
  for (const { key, value } of map.items) {
    const [offset] = key.range;
    if (!isScalar(key)) throw new YamlFault(offset, "a key must be plain text; is this an unrendered {{ template }}?");
    // Valid YAML, but the real key would be lost inside this one.
    if (/^(\u00a0|\/[/*])/.test(key.source) && key.type === "PLAIN") {
      throw syntaxFault(offset, "a key starts with a comment or a non-breaking space");
    }
    // The library resolves the merge key, `<<`, to a symbol.
    if (typeof key.value === "symbol") {
      const source = resolve(value);
      const sources = isSeq(source) ? source.items.map(resolve) : [source];
      if (!sources.every(isMap)) throw new YamlFault(offset, '"<<" can merge only maps');
    } else if (seen.has(String(key.value))) {
      throw new YamlFault(offset, 'this key is repeated; between two objects, put a line with "---"');
    }
    seen.add(String(key.value));
  }
}

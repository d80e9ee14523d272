/**
 * Builds values for Nova's name filter, which is a regular expression on most clouds and a substring on others. Either
 * can match too much, so the caller must compare the returned names itself.
 */

/** Characters with a meaning in a regular expression. A dot is harmless: as a wildcard it also matches itself. */
const SPECIAL = /[\\^$*+?()[\]{}|]/;

/**
 * Returns a filter that matches all these names on both kinds of cloud: the longest piece of their common prefix that
 * has no special character.
 */
export function plainFilter([first = "", ...others]: string[]): string | undefined {
  const letters = [...first];
  while (!others.every((name) => name.startsWith(letters.join("")))) letters.pop();
  const [longest] = letters
    .join("")
    .split(SPECIAL)
    .sort((a, b) => b.length - a.length);
  return longest || undefined;
}

/**
 * Returns a regular expression that matches these names and hardly any other. It matches nothing on a cloud whose
 * filter is a substring. Nova escapes `|`, so the alternatives are written as a row of optional groups. Each character
 * that could be special is replaced by a wildcard.
 */
export function patternFilter(names: string[]): string {
  return `^${names.map((name) => `(${name.replace(/[^a-z0-9-]/giu, ".")})?`).join("")}$`;
}

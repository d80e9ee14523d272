/** Nova's name filter is a regular expression on most clouds, and a substring on others. The caller compares again. */

/** A dot is left out: as a wildcard it matches itself too. */
const SPECIAL = /[\\^$*+?()[\]{}|]/;

/** Finds at least these names on either kind of cloud: the longest plain text in the start that they share. */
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
 * Finds these names and hardly any other, or nothing at all where the filter is a substring. Nova escapes `|`, so a row
 * of optional groups stands for the alternatives, and a wildcard for each character that could have a meaning.
 */
export function patternFilter(names: string[]): string {
  return `^${names.map((name) => `(${name.replace(/[^a-z0-9-]/giu, ".")})?`).join("")}$`;
}

/** Longer than any name in Kubernetes or a cloud. */
const MAX_LENGTH = 512;

/** The candidate that `typed` is most likely a typo of, if any is close. */
export function nearest(typed: string, candidates: Iterable<string>): string | undefined {
  if (typed.length > MAX_LENGTH) return undefined;
  const lower = typed.toLowerCase();
  let best: string | undefined;
  let allowed = Math.max(1, Math.min(3, Math.floor(typed.length / 3)));
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - typed.length) > allowed) continue;
    while (isWithin(allowed, lower, candidate.toLowerCase())) [best, allowed] = [candidate, allowed - 1];
  }
  return best;
}

/** Returns ` (did you mean "x"?)` for the nearest candidate, or "" if none is close. */
export function didYouMean(typed: string, candidates: Iterable<string>): string {
  const match = nearest(typed, candidates);
  return match === undefined ? "" : ` (did you mean "${match}"?)`;
}

/**
 * Whether at most `edits` edits turn `a` from index `i` on into `b` from index `j` on. An edit adds, drops or changes a
 * letter, or swaps two neighbours.
 */
function isWithin(edits: number, a: string, b: string, i = 0, j = 0): boolean {
  if (Math.abs(a.length - i - (b.length - j)) > edits) return false;
  while (i < a.length && a[i] === b[j]) [i, j] = [i + 1, j + 1];
  if (i >= a.length || j >= b.length) return true;
  const left = edits - 1;
  return (
    isWithin(left, a, b, i + 1, j + 1) ||
    isWithin(left, a, b, i + 1, j) ||
    isWithin(left, a, b, i, j + 1) ||
    (a[i] === b[j + 1] && a[i + 1] === b[j] && isWithin(left, a, b, i + 2, j + 2))
  );
}

/** How many whole times `each` fits into `free`. The result is 0 if `free` is negative. */
export function timesIn(free: number, each: number): number {
  return Math.max(0, Math.floor(free / each));
}

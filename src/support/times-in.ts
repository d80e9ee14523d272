/** How many whole `each` fit into what is `free`, which can be below 0. */
export function timesIn(free: number, each: number): number {
  return Math.max(0, Math.floor(free / each));
}

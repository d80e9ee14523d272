export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

/** Formats a number of GiB with at most one decimal, and without the unit. */
export function formatGiB(gib: number): string {
  return String(Math.round(gib * 10) / 10);
}

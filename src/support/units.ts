export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

/** With at most one decimal. */
export function formatGiB(gib: number): string {
  return String(Math.round(gib * 10) / 10);
}

const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6 };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;
/** Go counts a duration in 64 signed bits of nanoseconds. */
const MAX_MS = 2 ** 63 / 1e6;

/** Reads what Go's `time.ParseDuration` reads, such as `1h30m`, as milliseconds. Anything else gives undefined. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, "");
  if (unsigned === "0") return 0;
  let ms = 0;
  let length = 0;
  for (const [term, amount, unit = ""] of unsigned.matchAll(TERM)) {
    ms += Number(amount) * (UNIT_MS[unit] ?? Number.NaN);
    length += term.length;
  }
  if (length === 0 || length < unsigned.length || ms >= MAX_MS) return undefined;
  return text.startsWith("-") ? 0 - ms : ms;
}

/** Writes milliseconds as a Go duration: `1h30m`, `45s`, `250ms`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  const seconds = Math.round(ms / 1000);
  const terms = [`${Math.floor(seconds / 3600)}h`, `${Math.floor(seconds / 60) % 60}m`, `${seconds % 60}s`];
  return terms.filter((term) => !term.startsWith("0")).join("");
}

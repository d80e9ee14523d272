const QUANTITY = /^(?<digits>[-+]?(?:\d+(?:\.\d*)?|\.\d+))(?:(?<exponent>[eE][-+]?\d+)|(?<unit>[A-Za-z]{1,2}))?$/;

const FACTORS = new Map([
  ...["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].map((unit, at) => [unit, 1000 ** (at - 3)] as const),
  ...["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].map((unit, at) => [unit, 1024 ** (at + 1)] as const),
]);

/** The amount of a Kubernetes quantity, such as `4`, `"500m"` or `"8Gi"`. Undefined for what a CRD refuses as one. */
export function parseQuantity(value: unknown): number | undefined {
  if (typeof value === "number") return Number.isSafeInteger(value) ? value : undefined;
  const { digits, exponent = "", unit = "" } = (typeof value === "string" && QUANTITY.exec(value)?.groups) || {};
  const factor = FACTORS.get(unit);
  return digits && factor ? Number(digits + exponent) * factor : undefined;
}

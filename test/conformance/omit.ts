/** A JSON answer without one entry of its list under `key`. Only an entry for which `idOf` gives an ID is taken. */
// biome-ignore lint/suspicious/noExplicitAny: each list has entries of its own shape
export function withoutOne(text: string, key: string, idOf: (entry: any) => string | undefined) {
  const body = JSON.parse(text);
  const candidates = Array.isArray(body[key]) ? body[key].filter(idOf) : [];
  const omitted = candidates[Math.floor(Math.random() * candidates.length)];
  if (!omitted) return undefined;
  const entries = body[key].filter((entry: unknown) => entry !== omitted);
  return { id: idOf(omitted) as string, text: JSON.stringify({ ...body, [key]: entries }) };
}

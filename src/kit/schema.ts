/** Reads a user's input by a zod schema, and words what is wrong with it. */
import * as z from "zod";
import { isRecord } from "../support/json.js";
import { didYouMean } from "../support/nearest.js";
import { type Fault, type FieldPath, InvalidInput, MAX_FAULTS } from "./faults.js";

// Zod would compile a parser for each object schema, which costs memory and pays only with an optimising compiler.
z.config({ jitless: true });

/** A user or password in an address would show in messages. */
export const httpURL = z.string().refine((text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url !== undefined && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}, "must be an http or https URL with no user or password in it");

const TYPE_NAMES: Record<string, string> = {
  string: "a string",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
};

/** Every fault of `value`, with paths under `root`. Only as many as a refusal names get a hint. */
export function faultsOf(schema: z.ZodType, value: unknown, root: FieldPath): Fault[] {
  const allowedKeys = new Map<string, string[]>();
  const result = schema.safeParse(value, {
    error: (issue) => {
      if (issue.code !== "unrecognized_keys") return describeIssue(issue);
      const allowed = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      const message = `allowed are ${allowed.join(", ")}`;
      allowedKeys.set(message, allowed);
      return message;
    },
  });
  let hints = 0;
  return (result.error?.issues ?? []).flatMap((issue): Fault[] => {
    const path = [...root, ...issue.path.map((key) => (typeof key === "number" ? key : String(key)))];
    if (issue.code === "invalid_key") return issue.issues.map(({ message }) => ({ path, message }));
    if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
    return issue.keys.map((key) => {
      const allowed = allowedKeys.get(issue.message) ?? [];
      const hint = hints++ < MAX_FAULTS ? didYouMean(key, allowed) || ` (${issue.message})` : "";
      return { path: [...path, key], message: `is not a known field${hint}` };
    });
  });
}

/** The parsed value, or one InvalidArgument for all its faults. */
export function parseOrRefuse<S extends z.ZodType>(schema: S, value: unknown, root: FieldPath): z.output<S> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new InvalidInput(faultsOf(schema, value, root));
}

/** A Secret's values as trimmed text. A blank value counts as absent. For `userData`, use the bytes. */
export function secretText(secret: Readonly<Record<string, Buffer>>): Record<string, string> {
  const entries = Object.entries(secret).map(([key, bytes]) => [key, bytes.toString().trim()] as const);
  return Object.fromEntries(entries.filter(([, text]) => text !== ""));
}

/** All of a Secret but its user data, which can be large. */
export function parseCredentials<S extends z.ZodType>(
  schema: S,
  { userData: _, ...secret }: Readonly<Record<string, Buffer>>,
): z.output<S> {
  return parseOrRefuse(schema, secretText(secret), ["secret"]);
}

/** Of two spellings of one field, either the last counts, as in Go, or one is refused as an unknown field. */
export type GoDecoding = { twoSpellings: "the last counts" | "refused" };

/**
 * Classes that work upstream rely on Go's decoder: a field's name has any letter case (`imageID`), and null, "" and []
 * mean that it is not set.
 */
export function asGoDecodes(schema: z.core.$ZodType, value: unknown, decoding: GoDecoding): unknown {
  const inner = schema instanceof z.ZodOptional ? schema.unwrap() : schema;
  if (!(inner instanceof z.ZodObject) || !isRecord(value)) return value;
  const fields = new Map(Object.entries(value).filter(([, field]) => !isUnset(field)));
  const keys = [...fields.keys()].map((key) => ({ key, lower: key.toLowerCase() }));
  for (const [name, fieldSchema] of Object.entries(inner.shape)) {
    const wanted = name.toLowerCase();
    const spellings = keys.filter(({ lower }) => lower === wanted).map(({ key }) => key);
    const preferred = fields.has(name) ? [name] : spellings.slice(0, 1);
    const taken = decoding.twoSpellings === "refused" ? preferred : spellings;
    const field = taken.map((key) => fields.get(key)).at(-1);
    for (const key of taken) fields.delete(key);
    if (field !== undefined) fields.set(name, asGoDecodes(fieldSchema, field, decoding));
  }
  return Object.fromEntries(fields);
}

function isUnset(value: unknown): boolean {
  return value === null || value === "" || (Array.isArray(value) && value.length === 0);
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_value") return `must be ${issue.values.map((one) => JSON.stringify(one)).join(" or ")}`;
  if (issue.code === "too_small" && issue.origin === "string" && issue.minimum === 1) return "must not be empty";
  if (issue.code !== "invalid_type") return undefined;
  if (issue.input === undefined || issue.input === null) return "is required";
  const unquoted = issue.expected === "string" && ["number", "boolean"].includes(typeof issue.input);
  const hint = unquoted ? `, not a ${typeof issue.input}: put the value in quotes` : "";
  return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}${hint}`;
}

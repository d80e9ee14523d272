import { z } from "zod";
import { didYouMean } from "../support/nearest.js";
import { DriverError } from "./errors.js";

/** Starts with `provider`, `providerSpec`, `secret` or `machine`: `["providerSpec", "spec", "region"]`. */
export type FieldPath = readonly (string | number)[];

/** One wrong field. The message says what is allowed, and never shows a Secret's value. */
export interface Fault {
  path: FieldPath;
  message: string;
}

/** Pass to `superRefine` so that a rule across fields runs beside other faults. Its input is then unchecked. */
export const ALWAYS = { when: (): boolean => true };

/** In place of `z.int()`, whose failure stops even those rules, so that further faults would go unnamed. */
export function wholeNumber(): z.ZodNumber {
  return z.number().refine(Number.isSafeInteger, "must be a whole number").meta({ type: "integer" });
}

const TYPE_NAMES: Record<string, string> = {
  string: "a string",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
};

/** Every fault of `value`, with paths under `root`. */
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
  return (result.error?.issues ?? []).flatMap((issue): Fault[] => {
    const path = [...root, ...issue.path.map((key) => (typeof key === "number" ? key : String(key)))];
    if (issue.code === "invalid_key") return issue.issues.map(({ message }) => ({ path, message }));
    if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
    return issue.keys.map((key) => {
      const hint = didYouMean(key, allowedKeys.get(issue.message) ?? []) || ` (${issue.message})`;
      return { path: [...path, key], message: `is not a known field${hint}` };
    });
  });
}

/** The parsed value, or one InvalidArgument that names every fault. */
export function parseOrRefuse<S extends z.ZodType>(schema: S, value: unknown, root: FieldPath): z.output<S> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw invalidInput(faultsOf(schema, value, root));
}

/** For a cloud that takes shorter names than Kubernetes does. `why` completes the message. */
export function nameLengthFaults(machineName: string | undefined, limit: number, why: string): Fault[] {
  const fault = { path: ["machine", "name"], message: `must be at most ${limit} characters, ${why}` };
  return (machineName?.length ?? 0) > limit ? [fault] : [];
}

export function invalidInput(faults: readonly Fault[]): DriverError {
  return new DriverError("InvalidArgument", faults.map(formatFault).join("; "));
}

export function formatFault({ path, message }: Fault): string {
  return `${formatPath(path)}: ${message}`;
}

export function formatPath(path: FieldPath): string {
  return path.map((key, index) => (typeof key === "number" ? `[${key}]` : index > 0 ? `.${key}` : key)).join("");
}

/** A Secret's values as trimmed text. A blank value counts as absent. For `userData`, use the bytes. */
export function secretText(secret: Readonly<Record<string, Buffer>>): Record<string, string> {
  const entries = Object.entries(secret).map(([key, bytes]) => [key, bytes.toString().trim()] as const);
  return Object.fromEntries(entries.filter(([, text]) => text !== ""));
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

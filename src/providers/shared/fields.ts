/** Rules for input fields that several of our providers have. */
import * as z from "zod";
import type { Fault } from "../../kit/index.js";
import { isRecord } from "../../support/json.js";

/**
 * Builds a `.check()` for a rule that involves several fields of an object. The rule also runs when some fields are
 * invalid, so that all errors are reported at once. It must therefore cope with unvalidated input.
 */
export function acrossFields(
  rule: (fields: Record<string, unknown>, refuse: (message: string, ...path: string[]) => void) => void,
): z.core.$ZodCheck<unknown> {
  return z.superRefine(
    (value: unknown, context) => {
      if (isRecord(value)) rule(value, (message, ...path) => context.addIssue({ code: "custom", path, message }));
    },
    { when: () => true },
  );
}

/**
 * Use this in place of `z.int()`. When that fails, zod skips even `acrossFields` rules, so their errors would be
 * missed.
 */
export function wholeNumber(): z.ZodNumber {
  return z.number().refine(Number.isSafeInteger, "must be a whole number").meta({ type: "integer" });
}

export function listUpTo<Entry extends z.ZodType>(limit: number, entry: Entry): z.ZodArray<Entry> {
  return z.array(entry).max(limit, `must have at most ${limit} entries`);
}

/** Reports a name that is valid in Kubernetes but too long for the cloud. `why` completes the error message. */
export function nameLengthFaults(
  object: "machine" | "machineClass",
  name: string,
  limit: number,
  why: string,
): Fault[] {
  return name.length > limit
    ? [{ path: [object, "name"], message: `must be at most ${limit} characters, ${why}` }]
    : [];
}

/** Rules for input fields that several of our providers have. */
import * as z from "zod";
import type { Fault } from "../../kit/index.js";
import { isRecord } from "../../support/json.js";

/** For `.check()`: a rule across the fields of a map, which runs beside their own faults, and so on unchecked input. */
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

/** In place of `z.int()`, whose failure stops even those rules, so that further faults would go unnamed. */
export function wholeNumber(): z.ZodNumber {
  return z.number().refine(Number.isSafeInteger, "must be a whole number").meta({ type: "integer" });
}

export function listUpTo<Entry extends z.ZodType>(limit: number, entry: Entry): z.ZodArray<Entry> {
  return z.array(entry).max(limit, `must have at most ${limit} entries`);
}

/** For a cloud that takes shorter names than Kubernetes does. `why` completes the message. */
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

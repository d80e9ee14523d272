/** Schema helpers that several files of the providerSpec share. */
import * as z from "zod";
import type { Fault } from "../../kit/index.js";
import { wholeNumber } from "../shared/fields.js";

/** By default the CSI plugin's volumes belong to this VMID. Destroying a VM with this VMID would delete them. */
export const CSI_OWNER = 9999;

/** Builds a `.check()` that runs only if all fields are valid, for a rule that computes with their values. */
export function onceValid<T>(rule: (value: T) => Iterable<Fault>): z.core.$ZodCheck<T> {
  return z.superRefine(
    (value: T, context) => {
      for (const { path, message } of rule(value)) context.addIssue({ code: "custom", path: [...path], message });
    },
    { when: ({ issues }: z.core.ParsePayload): boolean => issues.length === 0 },
  );
}

export function whole(min: number, max: number): z.ZodNumber {
  const rule = `must be from ${min} to ${max}`;
  return wholeNumber().min(min, rule).max(max, rule);
}

/** A schema for a name. Names end up in `key=value,...` strings, so they must not contain a comma or an equals sign. */
export function word(example: string): z.ZodString {
  return z.string().regex(/^\w[\w.-]{0,63}$/, `must be up to 64 letters, digits, '_', '.' and '-', such as ${example}`);
}

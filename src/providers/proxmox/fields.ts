/** What the providerSpec's parts share. */
import * as z from "zod";
import type { Fault } from "../../kit/index.js";
import { wholeNumber } from "../shared/fields.js";

/** The CSI plugin's volumes belong to this VMID by default, so a VM that had it would take them all along. */
export const CSI_OWNER = 9999;

/** For a rule that computes with the fields, and so needs each of them to be valid. */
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

/** Names end up in `key=value,...` strings, so none may hold a comma or an equals sign. */
export function word(example: string): z.ZodString {
  return z.string().regex(/^\w[\w.-]{0,63}$/, `must be up to 64 letters, digits, '_', '.' and '-', such as ${example}`);
}

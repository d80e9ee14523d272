import * as z from "zod";
import type { Sourced } from "../kit/access.js";
import { refuseFaults } from "../kit/faults.js";
import { faultsOf } from "../kit/schema.js";
import { MINUTE } from "../support/clock.js";
import { parseDuration } from "../support/duration.js";
import type { Environment } from "../support/http/proxy.js";

/** The name of the class tag, and of the annotation, that sets the retry period. The annotation overrides the tag. */
export const PERIOD_OPTION = "mcm-driver.resource-exhausted-retry";
export const PERIOD_FLAG = "--resource-exhausted-retry";
export const PERIOD_VARIABLE = "MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY";
export const DEFAULT_PERIOD_MS = 10 * MINUTE;

export const periodSchema = z
  .string()
  .refine((text) => (parseDuration(text) ?? -1) >= 0, "must be a Go duration of 0 or more, such as 90s, 30m or 1h30m")
  .describe("How long a Machine waits after a create failed for lack of capacity, as a Go duration. `0` means 10m.");

/** Converts a valid setting of the retry period to milliseconds. 0 means the default. */
export function periodMs(setting: string): number {
  return parseDuration(setting) || DEFAULT_PERIOD_MS;
}

/**
 * The retry period of classes that set none: the flag, else the variable, else the default. Throws if either is bad.
 */
export function processPeriod(flag: string | undefined, env: Environment): Sourced {
  const variable = env[PERIOD_VARIABLE] || undefined;
  const faults = [
    ...faultsOf(periodSchema.optional(), flag, [PERIOD_FLAG]),
    ...faultsOf(periodSchema.optional(), variable, [PERIOD_VARIABLE]),
  ];
  refuseFaults(faults);
  if (flag !== undefined) return { value: flag, from: [PERIOD_FLAG] };
  return variable ? { value: variable, from: [PERIOD_VARIABLE] } : { value: "0", from: [] };
}

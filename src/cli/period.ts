import { processPeriod } from "../driver/period.js";
import type { Sourced } from "../kit/access.js";
import type { PeriodOptions } from "./options.js";
import { reasonOf, UsageError } from "./usage.js";

/** The retry period of classes that set none, from the flag, the variable or the default. */
export function ownPeriod({ resourceExhaustedRetry }: PeriodOptions): Sourced {
  try {
    return processPeriod(resourceExhaustedRetry, process.env);
  } catch (caught) {
    throw new UsageError(reasonOf(caught));
  }
}

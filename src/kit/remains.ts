import type { DeletionReport, Log } from "./provider.js";

/** Logs a warning for each cloud resource that a delete has left behind, and each of the report's own warnings. */
export function warnOfRemains(log: Log, { parts, warnings = [] }: DeletionReport): void {
  for (const { kind, id, stays } of parts) if (stays) log.warn(`${kind} ${id} stays: ${stays}`);
  for (const warning of warnings) log.warn(warning);
}

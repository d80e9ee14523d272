import type { DeletionReport, Log } from "./provider.js";

/** Logs what a removal has left behind, or is unsure of. */
export function warnOfRemains(log: Log, { parts, warnings = [] }: DeletionReport): void {
  for (const { kind, id, stays } of parts) if (stays) log.warn(`${kind} ${id} stays: ${stays}`);
  for (const warning of warnings) log.warn(warning);
}

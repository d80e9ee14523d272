/** A hold as an operator sees it, in Events and metrics. */
import type { Part, Resource } from "../kit/parts.js";
import { sum } from "../support/sum.js";
import { type ClassState, type Hold, nextAttemptAt, wantsRoom } from "./hold-rules.js";

export interface HoldStatus {
  beganAt: number;
  /** The current time, if an attempt is already due. */
  nextAttemptAt: number;
  periodMs: number;
  waiting: number;
  /**
   * What ran out. After a restart, this and `reason`, the latest attempt's error, are unknown until an attempt fails.
   */
  lacks: Resource[];
  reason: string | undefined;
  kept: Part[];
  /** How many of the class's kept resources have been released for other Machines during this hold. */
  released: number;
}

/**
 * Returns undefined unless Machines of the class are waiting. `versions` are all states with the class's name. There
 * can be several after a change of the providerSpec or the credentials, because each Machine moves to the new version
 * only with its next call.
 */
export function statusOf(versions: ClassState[], now: number): HoldStatus | undefined {
  const held = versions.filter(isInNeed).sort((a, b) => b.hold.activeAt - a.hold.activeAt);
  const [latest] = held;
  if (!latest) return undefined;
  const waiting = held.flatMap(({ machines }) => [...machines].filter(wantsRoom));
  const { shortages, reason } = latest.hold.cause;
  return {
    beganAt: Math.min(...held.map(({ hold }) => hold.beganAt)),
    nextAttemptAt: nextAttemptAt(latest, latest.hold, now),
    periodMs: latest.facts.periodMs,
    waiting: waiting.length,
    lacks: [...new Set(shortages.map(({ resource }) => resource))],
    reason,
    kept: waiting.flatMap(({ attempt, kept }) => attempt?.keptBefore ?? kept),
    released: sum(held.map(({ hold }) => hold.released)),
  };
}

/** Whether the class is on hold and has a Machine that needs capacity. */
export function isInNeed(ofClass: ClassState): ofClass is ClassState & { hold: Hold } {
  return ofClass.hold !== undefined && [...ofClass.machines].some(wantsRoom);
}

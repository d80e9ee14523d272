/** A hold as an operator sees it, in Events and metrics. */
import type { Part, Resource } from "../kit/parts.js";
import { sum } from "../support/sum.js";
import { type ClassState, type Hold, nextAttemptAt, wantsRoom } from "./hold-rules.js";

export interface HoldStatus {
  beganAt: number;
  /** It is now if an attempt is due. */
  nextAttemptAt: number;
  periodMs: number;
  waiting: number;
  /** What ran out, and the latest refusal's message. After a restart neither is known until the first attempt. */
  lacks: Resource[];
  reason: string | undefined;
  kept: Part[];
  /** How many parts the class has given up for others during this hold. */
  released: number;
}

/**
 * Undefined unless Machines of the class wait. `versions` are the states of one name: after a change of the providerSpec
 * or the credentials, each Machine moves to the new one with its next call.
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

export function isInNeed(ofClass: ClassState): ofClass is ClassState & { hold: Hold } {
  return ofClass.hold !== undefined && [...ofClass.machines].some(wantsRoom);
}

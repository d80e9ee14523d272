/**
 * The state of the capacity hold, and the rules that read it. hold.ts explains the terms and changes the state.
 * docs/capacity.md has the rules for users.
 */
import { type Part, quotaKey, type Shortage, shareOf } from "../kit/parts.js";
import { MINUTE } from "../support/clock.js";

const MAX_ATTEMPTS_PER_PERIOD = 4;
/**
 * The controller calls about a waiting Machine every minute. After this long without a call, the Machine no longer
 * counts as waiting, so that it cannot block the others.
 */
const SILENCE_MS = 2 * MINUTE;

/** What the hold learns about a MachineClass from a call. */
export interface ClassFacts {
  /** The class's identity for the hold. It changes with the class's name, providerSpec or credentials. */
  key: string;
  /** The class's "namespace/name". */
  name: string;
  /** Identifies the provider and the cloud installation that the class uses. */
  cloud: string;
  zone: string;
  periodMs: number;
  /** The value of the annotation `mcm-driver.retry-now`. A new value makes an attempt due at once. */
  retryNow: string;
}

/** What the hold learns about a Machine from a call. */
export interface Applicant {
  machine: string;
  machineClass: ClassFacts;
  createdAt?: number | undefined;
  /** The Machine is older than this process's first call, so an earlier process may have made resources for it. */
  inherited: boolean;
  hasProviderID: boolean;
  /** The Machine's status says ResourceExhausted, so it has already been told of a capacity shortage. */
  told: boolean;
  /** The Machine is Failed or being deleted, so a server would be wasted on it. */
  leaving: boolean;
}

/** Why a class is on hold. `shortages` is empty if the hold is known only from a Machine's status. */
export interface Cause {
  shortages: readonly Shortage[];
  isQuota: boolean;
  /** The redacted error message of the attempt that failed for lack of capacity. */
  reason?: string;
}

/** What the hold remembers about one Machine. */
export interface MachineState {
  applicant: Applicant;
  /** When the latest call about the Machine came, or its latest attempt ended. */
  seenAt: number;
  /** The hold does not apply to the Machine, because it has a server or is blocked by something other than capacity. */
  exempt: boolean;
  /** The cloud resources that are kept for the Machine's next attempt. */
  kept: readonly Part[];
  /** From this time on, `exempt` and `kept` may be outdated, and must be read from the cloud before they are used. */
  staleAt: number | undefined;
  /** When the Machine's own attempt last failed for lack of capacity. */
  refusedAt: number;
  /**
   * The Machine's last attempt failed for another reason than capacity. That may happen again, so the other Machines of
   * the class do not give it priority.
   */
  stumbled: boolean;
  /** The Machine has been answered ResourceExhausted, by this process or an earlier one. */
  told: boolean;
  attempt?: Attempt | undefined;
}

/** A running create that the hold has let through to the cloud. */
export interface Attempt {
  beganAt: number;
  /** What was kept for the Machine when the attempt began. It may be outdated, so only Events and metrics use it. */
  keptBefore?: readonly Part[];
  /** The early attempt that this one has used up, if it did not wait for the retry period. */
  early?: Early | undefined;
}

/**
 * Permission for one attempt from the time `at` on, by any Machine of the class, without waiting for the retry period.
 * With `again`, one more early attempt follows if this one finds no capacity.
 */
export interface Early {
  at: number;
  again: boolean;
}

/** The state of a class that is on hold. */
export interface Hold {
  cause: Cause;
  /** `since` is the time of the hold's first refusal, and `refusedAt` that of its latest. */
  since: number;
  refusedAt: number;
  /** When the class last had a refusal or a call about a waiting Machine. The hold expires an hour later. */
  activeAt: number;
  /** Since when Machines have waited without a break. `released` counts their resources released since then. */
  beganAt: number;
  released: number;
  early?: Early | undefined;
}

/** What the hold remembers about one version of a MachineClass, as identified by `ClassFacts.key`. */
export interface ClassState {
  facts: ClassFacts;
  machines: Set<MachineState>;
  /** The Machines that have an attempt running, except the exempt ones. */
  trying: Set<MachineState>;
  succeededAt?: number | undefined;
  hold?: Hold | undefined;
  /** When a kept resource of this class was last released, by the `quotaKey` of each quota that this freed. */
  gaveAt: Map<string, number>;
}

/** Whether a Machine whose class is on hold may make a create attempt now. */
export function mayGo(state: MachineState, ofClass: ClassState, hold: Hold, now: number): boolean {
  if (ofClass.trying.size > 0 || state.applicant.leaving) return false;
  if (hold.early && hold.early.at <= now) return true;
  const { periodMs } = ofClass.facts;
  const hasRested = ({ refusedAt }: MachineState): boolean => refusedAt + periodMs <= now;
  // No attempt can be due before this time. Checking it first spares most calls the walk through all Machines.
  const soonest = Math.max(hold.since + periodMs, hold.refusedAt + periodMs / MAX_ATTEMPTS_PER_PERIOD);
  if (now < soonest || !hasRested(state)) return false;

  const waiting = waitingOf(ofClass, now);
  if (now < hold.refusedAt + periodMs / waiting.length) return false;
  return !waiting.some((sibling) => hasRested(sibling) && !sibling.stumbled && rankOf(sibling) > rankOf(state));
}

/** The time at which `mayGo` will first allow an attempt, if none is running then. It is never in the past. */
export function nextAttemptAt(ofClass: ClassState, hold: Hold, now: number): number {
  const { periodMs } = ofClass.facts;
  const waiting = waitingOf(ofClass, now);
  const gapMs = periodMs / Math.min(waiting.length || 1, MAX_ATTEMPTS_PER_PERIOD);
  const firstRestedAt = waiting.reduce((first, one) => Math.min(first, one.refusedAt), hold.refusedAt) + periodMs;
  const byTimer = Math.max(hold.since + periodMs, hold.refusedAt + gapMs, firstRestedAt);
  return Math.max(now, Math.min(byTimer, hold.early?.at ?? byTimer));
}

/**
 * Whether other classes' resources may be released for this Machine's shortage. They may not if the class gave up the
 * same quota within the last retry period. Nor may they if another of its waiting Machines already keeps such a
 * resource, because the class has then not shown that it would find a host.
 */
export function mayTake(state: MachineState, ofClass: ClassState, shortage: Shortage, now: number): boolean {
  const gaveAt = ofClass.gaveAt.get(quotaKey(shortage));
  if (gaveAt !== undefined && now < gaveAt + ofClass.facts.periodMs) return false;
  return waitingOf(ofClass, now).every((one) => one === state || shareOf(one.kept, shortage) === 0);
}

/** The Machines of a class that need capacity, and that have an attempt running or have had a recent call. */
export function waitingOf({ machines }: ClassState, now: number): MachineState[] {
  return [...machines].filter((one) => wantsRoom(one) && (one.attempt || now < one.seenAt + SILENCE_MS));
}

export function wantsRoom({ exempt, applicant }: MachineState): boolean {
  return !exempt && !applicant.leaving;
}

export function isStale({ staleAt }: MachineState, now: number): boolean {
  return staleAt !== undefined && staleAt <= now;
}

/** A Machine with a kept disk goes first, then one with any kept resource, because their attempts cost the least. */
function rankOf({ kept }: MachineState): number {
  return hasDisk(kept) ? 2 : Math.min(kept.length, 1);
}

export function hasDisk(parts: readonly Part[]): boolean {
  return parts.some(({ uses }) => uses.some(({ resource }) => resource === "volumes" || resource === "storage"));
}

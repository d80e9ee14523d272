/** What the capacity hold remembers, and the rules that read it. docs/capacity.md states them for users. */
import { type Part, quotaKey, type Shortage, shareOf } from "../kit/parts.js";
import { MINUTE } from "../support/clock.js";

const MAX_ATTEMPTS_PER_PERIOD = 4;
/** The controller asks about a waiting Machine each minute. One that has fallen silent must not block the rest. */
const SILENCE_MS = 2 * MINUTE;

/** What a call shows of its class. */
export interface ClassFacts {
  /** Changes with the class's name, providerSpec and credentials. */
  key: string;
  /** With its namespace. */
  name: string;
  /** Stands for the provider and which of its clouds. */
  cloud: string;
  zone: string;
  periodMs: number;
  /** The value of the annotation that asks for an attempt at once. */
  retryNow: string;
}

/** What a call shows of its Machine. */
export interface Applicant {
  machine: string;
  machineClass: ClassFacts;
  createdAt?: number | undefined;
  /** It is from before this driver's first call, so another may have made something for it. */
  inherited: boolean;
  hasProviderID: boolean;
  /** Its status says ResourceExhausted. */
  told: boolean;
  /** It is Failed or being deleted, so a server would be wasted on it. */
  leaving: boolean;
}

/** Why a class is held. Nothing is known of a shortage that only a Machine's status has shown. */
export interface Cause {
  shortages: readonly Shortage[];
  isQuota: boolean;
  /** The refusal's message, with no secret in it. */
  reason?: string;
}

export interface MachineState {
  applicant: Applicant;
  seenAt: number;
  /** It is never held: it has a server, or something other than room stands in its way. */
  exempt: boolean;
  kept: readonly Part[];
  /** From then on, the two fields above count only once the cloud has been read. */
  staleAt: number | undefined;
  refusedAt: number;
  /** Its last attempt failed in another way. That may last, so no sibling waits for it. */
  stumbled: boolean;
  told: boolean;
  attempt?: Attempt | undefined;
}

/** A create that the hold has let through, while it runs. */
export interface Attempt {
  beganAt: number;
  /** Only to be shown: it proves nothing any more. */
  keptBefore?: readonly Part[];
  /** What it has used up, if it went ahead of the timer. */
  early?: Early | undefined;
}

/** An attempt that is due ahead of the timer, for any Machine. With `again`, one more follows its refusal. */
export interface Early {
  at: number;
  again: boolean;
}

export interface Hold {
  cause: Cause;
  /** Its first and its latest refusal. */
  since: number;
  refusedAt: number;
  /** When it last had a refusal or a waiting Machine. */
  activeAt: number;
  /** Since when Machines have been waiting without a break, and how many parts they have given up meanwhile. */
  beganAt: number;
  released: number;
  early?: Early | undefined;
}

export interface ClassState {
  facts: ClassFacts;
  machines: Set<MachineState>;
  /** Those whose attempt is running, and are not exempt. */
  trying: Set<MachineState>;
  succeededAt?: number | undefined;
  hold?: Hold | undefined;
  /** When it last gave up a part, by each quota that this eased. */
  gaveAt: Map<string, number>;
}

export function mayGo(state: MachineState, ofClass: ClassState, hold: Hold, now: number): boolean {
  if (ofClass.trying.size > 0 || state.applicant.leaving) return false;
  if (hold.early && hold.early.at <= now) return true;
  const { periodMs } = ofClass.facts;
  const hasRested = ({ refusedAt }: MachineState): boolean => refusedAt + periodMs <= now;
  // The soonest that it can be due, which spares most calls the walk through their siblings.
  const soonest = Math.max(hold.since + periodMs, hold.refusedAt + periodMs / MAX_ATTEMPTS_PER_PERIOD);
  if (now < soonest || !hasRested(state)) return false;

  const waiting = waitingOf(ofClass, now);
  if (now < hold.refusedAt + periodMs / waiting.length) return false;
  return !waiting.some((sibling) => hasRested(sibling) && !sibling.stumbled && rankOf(sibling) > rankOf(state));
}

/** When `mayGo` will first let one of the waiting Machines go, if no attempt is running then. Never in the past. */
export function nextAttemptAt(ofClass: ClassState, hold: Hold, now: number): number {
  const { periodMs } = ofClass.facts;
  const waiting = waitingOf(ofClass, now);
  const gapMs = periodMs / Math.min(waiting.length || 1, MAX_ATTEMPTS_PER_PERIOD);
  const firstRestedAt = waiting.reduce((first, one) => Math.min(first, one.refusedAt), hold.refusedAt) + periodMs;
  const byTimer = Math.max(hold.since + periodMs, hold.refusedAt + gapMs, firstRestedAt);
  return Math.max(now, Math.min(byTimer, hold.early?.at ?? byTimer));
}

/** A class that keeps such a part itself has not shown that it would find a host. */
export function mayTake(state: MachineState, ofClass: ClassState, shortage: Shortage, now: number): boolean {
  const gaveAt = ofClass.gaveAt.get(quotaKey(shortage));
  if (gaveAt !== undefined && now < gaveAt + ofClass.facts.periodMs) return false;
  return waitingOf(ofClass, now).every((one) => one === state || shareOf(one.kept, shortage) === 0);
}

export function waitingOf({ machines }: ClassState, now: number): MachineState[] {
  return [...machines].filter((one) => wantsRoom(one) && (one.attempt || now < one.seenAt + SILENCE_MS));
}

export function wantsRoom({ exempt, applicant }: MachineState): boolean {
  return !exempt && !applicant.leaving;
}

export function isStale({ staleAt }: MachineState, now: number): boolean {
  return staleAt !== undefined && staleAt <= now;
}

/** Who keeps a disk goes first, and then who keeps anything: their attempts cost the least. */
function rankOf({ kept }: MachineState): number {
  return hasDisk(kept) ? 2 : Math.min(kept.length, 1);
}

export function hasDisk(parts: readonly Part[]): boolean {
  return parts.some(({ uses }) => uses.some(({ resource }) => resource === "volumes" || resource === "storage"));
}

/**
 * The capacity hold. After the cloud reports that it has no capacity, the driver pauses creates for that MachineClass
 * and retries with one Machine at a time. This file decides which Machine may try, and when.
 *
 * An "attempt" is a create that reaches the cloud. It is "refused" if it fails for lack of capacity ("room"), and it
 * has "stumbled" if it fails for any other reason. A "part" is a cloud resource, such as a volume.
 *
 * The hold is a state machine over plain data. It reads no clock and does no I/O: callers pass the time as `now`.
 */
import { type Part, quotaKey, type Shortage } from "../kit/parts.js";
import type { Stock } from "../kit/provider.js";
import { MINUTE } from "../support/clock.js";
import { fewestThatCover, type Offer } from "./cover.js";
import {
  type Applicant,
  type Attempt,
  type Cause,
  type ClassFacts,
  type ClassState,
  type Hold,
  hasDisk,
  isStale,
  type MachineState,
  mayGo,
  mayTake,
  waitingOf,
  wantsRoom,
} from "./hold-rules.js";
import { type HoldStatus, isInNeed, statusOf } from "./hold-status.js";

/** A cloud's scheduler can take this long to notice the capacity that a deleted server has freed. */
const FREED_ROOM_LAG_MS = MINUTE;
const FORGET_AFTER_MS = 60 * MINUTE;
const NEVER = Number.NEGATIVE_INFINITY;
const UNKNOWN_CAUSE: Cause = { shortages: [], isQuota: false };

/**
 * The hold's answer to a create. "go" allows an attempt, and "wait" reports the shortage. "soon" means that another
 * Machine's attempt is running and may succeed, so this Machine should ask again before it is told of a shortage.
 */
export type Answer = { verdict: "go" } | { verdict: "wait" | "soon"; cause: Cause };

/** The methods for one Machine must be called in the order of events. Each create or status call begins with `see`. */
export class CapacityHold {
  /** Least recently seen first. */
  readonly #machines = new Map<string, MachineState>();
  readonly #classes = new Map<string, ClassState>();
  /** When a server was last deleted, by zone. */
  readonly #freedAt = new Map<string, number>();

  /**
   * Records what a call shows of a Machine and its class. If the Machine's status reports a shortage and the class has
   * had no successful create yet, as after a restart, the class goes on hold with one attempt due at once.
   */
  see(applicant: Applicant, now: number): void {
    this.#forgetOld(now);
    const ofClass = this.#seeClass(applicant.machineClass, now);
    const wasInNeed = isInNeed(ofClass);
    const state = this.#seeMachine(applicant, ofClass, now);
    if (applicant.hasProviderID) this.exempt(applicant.machine);
    if (!wantsRoom(state)) return;
    if (applicant.told && ofClass.succeededAt === undefined) ofClass.hold ??= newHold(UNKNOWN_CAUSE, NEVER);
    const { hold } = ofClass;
    if (!hold) return;
    hold.activeAt = now;
    if (!wasInNeed) Object.assign(hold, { beganAt: now, released: 0 });
    // The hold began under an earlier driver process, so the age of its Machines is the only sign of when.
    if (hold.since === NEVER && applicant.told) hold.beganAt = Math.min(hold.beganAt, applicant.createdAt ?? now);
  }

  /** Whether the hold must learn from the cloud what the Machine has (its stock) before it can tell it to wait. */
  needsStock(machine: string, now: number): boolean {
    const { state, ofClass } = this.#find(machine);
    return ofClass.hold !== undefined && isStale(state, now);
  }

  /** Records what the cloud shows of the Machine. Pass `staleAt` if an interrupted write may still change that. */
  stocked(machine: string, { hasServer, kept }: Stock, staleAt?: number): void {
    Object.assign(this.#find(machine).state, { exempt: hasServer, kept: hasServer ? [] : kept, staleAt });
  }

  /** Whether the Machine's class is on hold, and the Machine is known to have no server. */
  isWaiting(machine: string, now: number): boolean {
    const { state, ofClass } = this.#find(machine);
    return ofClass.hold !== undefined && !state.exempt && !isStale(state, now);
  }

  /**
   * Decides whether a create may reach the cloud. After "go", call `succeeded`, `refused` or `stumbled` when it ends.
   */
  admit(machine: string, now: number): Answer {
    const { state, ofClass } = this.#find(machine);
    const { trying } = ofClass;
    const hold = state.exempt ? undefined : ofClass.hold;
    if (hold && !mayGo(state, ofClass, hold, now)) {
      const verdict = trying.size > 0 && !state.told ? "soon" : "wait";
      state.told ||= verdict === "wait";
      return { verdict, cause: hold.cause };
    }
    const early = hold?.early && hold.early.at <= now ? hold.early : undefined;
    if (hold && early) hold.early = undefined;
    if (!state.exempt) trying.add(state);
    // The attempt may use or replace the kept resources, so none may be released until it reports them again.
    Object.assign(state, { attempt: { beganAt: now, keptBefore: state.kept, early }, kept: [] });
    return { verdict: "go" };
  }

  /** Records a successful attempt, which ends the class's hold. Returns whether other Machines were waiting. */
  succeeded(machine: string, now: number): boolean {
    const { ofClass } = this.#endAttempt(machine, now);
    this.exempt(machine);
    const othersWaited = isInNeed(ofClass);
    ofClass.hold = undefined;
    ofClass.succeededAt = now;
    return othersWaited;
  }

  /** Records an attempt that failed for lack of capacity, and puts the class on hold. */
  refused(machine: string, cause: Cause, kept: readonly Part[], now: number): void {
    const { state, ofClass, beganAt, early } = this.#endAttempt(machine, now);
    Object.assign(state, { exempt: false, kept, staleAt: undefined, refusedAt: now, stumbled: false, told: true });
    ofClass.hold = Object.assign(ofClass.hold ?? newHold(cause, now), { cause, refusedAt: now, activeAt: now });
    const roomMayBeComing = beganAt < (this.#freedAt.get(ofClass.facts.zone) ?? NEVER) + FREED_ROOM_LAG_MS;
    if (early?.again || roomMayBeComing) ofClass.hold.early ??= { at: now + FREED_ROOM_LAG_MS, again: false };
  }

  /**
   * Records an attempt that failed for another reason than capacity. It says nothing about the shortage, so it does not
   * delay the next attempt.
   */
  stumbled(machine: string, now: number): void {
    const { state, ofClass, early } = this.#endAttempt(machine, now);
    Object.assign(state, { exempt: false, kept: [], staleAt: now, stumbled: true });
    if (ofClass.hold && early) ofClass.hold.early ??= early;
  }

  /** Exempts the Machine from the hold, because it has a server or is blocked by something other than capacity. */
  exempt(machine: string): void {
    const state = this.#machines.get(machine);
    if (state) Object.assign(state, { exempt: true, kept: [], staleAt: undefined });
  }

  /** Forgets what is kept for the Machine, because some of it may be deleted. The cloud must then be read again. */
  doubt(machine: string): void {
    const state = this.#machines.get(machine);
    if (state) Object.assign(state, { kept: [], staleAt: NEVER });
  }

  /** Forgets a deleted Machine. If it was the last one waiting, the class's next create may try at once. */
  deleted(machine: string, now: number): void {
    const state = this.#machines.get(machine);
    if (!state) return;
    const ofClass = this.#forget(state);
    if (ofClass?.hold && !state.exempt && waitingOf(ofClass, now).length === 0) makeDue(ofClass.hold, now, false);
  }

  /** Records that a server in the zone was deleted, which makes an attempt due for each class on hold in that zone. */
  roomFreed(zone: string, now: number): void {
    this.#freedAt.set(zone, now);
    for (const { facts, hold } of this.#classes.values()) if (hold && facts.zone === zone) makeDue(hold, now, true);
  }

  /**
   * Chooses the fewest kept resources of other Machines whose release would end the shortages of a running attempt.
   * They no longer count as kept, and the caller must release them. `own` is what the attempt itself has kept.
   */
  takeParts(machine: string, shortages: readonly Shortage[], own: readonly Part[], now: number): Offer[] {
    const { state, ofClass } = this.#find(machine);
    // Within a class, a Machine with a kept disk may take from those without one (juniors). Otherwise a Machine whose
    // port was released would wait for one that has only a port.
    const juniors = hasDisk(own) ? [...ofClass.machines].filter(({ kept }) => !hasDisk(kept)) : [];
    const ofJuniors = fewestThatCover(offersOf(juniors), shortages);
    if (ofJuniors.length > 0) return this.#giveUp(ofJuniors, now);

    const barred = shortages.filter((one) => !mayTake(state, ofClass, one, now)).map(({ scope }) => scope);
    const wanted = shortages.filter(({ scope }) => !barred.includes(scope));
    const { name, cloud } = ofClass.facts;
    const others = [...this.#classes.values()]
      .filter(({ facts, hold }) => hold && facts.cloud === cloud && facts.name !== name)
      .flatMap(({ machines }) => [...machines]);
    return this.#giveUp(fewestThatCover(offersOf(others), wanted), now);
  }

  keepsSomething(machine: string): boolean {
    return Boolean(this.#machines.get(machine)?.kept.length);
  }

  /** Records that `count` of the Machine's kept resources have been released. */
  released(machine: string, count: number): void {
    const hold = this.#classes.get(this.#machines.get(machine)?.applicant.machineClass.key ?? "")?.hold;
    if (hold) hold.released += count;
  }

  /** Returns a class's hold, for Events and metrics, or undefined if no Machine waits. `name` is "namespace/name". */
  statusOf(name: string, now: number): HoldStatus | undefined {
    this.#forgetOld(now);
    return statusOf(this.#named(name), now);
  }

  hasSucceededSince(name: string, time: number): boolean {
    return this.#named(name).some(({ succeededAt = NEVER }) => succeededAt >= time);
  }

  #named(name: string): ClassState[] {
    return [...this.#classes.values()].filter(({ facts }) => facts.name === name);
  }

  #giveUp(taken: Offer[], now: number): Offer[] {
    for (const { machine: giver, part } of taken) {
      const found = this.#find(giver);
      found.state.kept = found.state.kept.filter((other) => other !== part);
      for (const usage of part.uses) found.ofClass.gaveAt.set(quotaKey(usage), now);
    }
    return taken;
  }

  #seeClass(facts: ClassFacts, now: number): ClassState {
    const ofClass = this.#classes.get(facts.key) ?? newClass(facts);
    if (ofClass.hold && facts.retryNow && facts.retryNow !== ofClass.facts.retryNow) makeDue(ofClass.hold, now, false);
    this.#classes.set(facts.key, Object.assign(ofClass, { facts }));
    return ofClass;
  }

  #seeMachine(applicant: Applicant, ofClass: ClassState, now: number): MachineState {
    const { machine, machineClass, inherited, told } = applicant;
    const staleAt = inherited ? NEVER : undefined;
    const blank = { exempt: false, kept: [], staleAt, refusedAt: NEVER, stumbled: false, told };
    const state: MachineState = this.#machines.get(machine) ?? { ...blank, applicant, seenAt: now };
    this.#forget(state);
    // The class has changed and may fit now, so the Machine's earlier refusal no longer delays it.
    if (state.applicant.machineClass.key !== machineClass.key) state.refusedAt = NEVER;
    this.#machines.set(machine, Object.assign(state, { applicant, seenAt: now, told: state.told || told }));
    ofClass.machines.add(state);
    return state;
  }

  #find(machine: string): { state: MachineState; ofClass: ClassState } {
    const state = this.#machines.get(machine);
    const ofClass = state && this.#classes.get(state.applicant.machineClass.key);
    if (!ofClass) throw new Error(`the hold has not seen ${machine}`);
    return { state, ofClass };
  }

  #endAttempt(machine: string, now: number): { state: MachineState; ofClass: ClassState } & Attempt {
    const { state, ofClass } = this.#find(machine);
    const { attempt = { beganAt: now } } = state;
    state.attempt = undefined;
    ofClass.trying.delete(state);
    return { state: this.#seeMachine(state.applicant, ofClass, now), ofClass, ...attempt };
  }

  #forget(state: MachineState): ClassState | undefined {
    const ofClass = this.#classes.get(state.applicant.machineClass.key);
    this.#machines.delete(state.applicant.machine);
    ofClass?.machines.delete(state);
    return ofClass;
  }

  #forgetOld(now: number): void {
    const before = now - FORGET_AFTER_MS;
    for (const state of this.#machines.values()) {
      if (state.seenAt > before) break;
      if (!state.attempt) this.#forget(state);
    }
    for (const [key, ofClass] of this.#classes) {
      if (ofClass.hold && ofClass.hold.activeAt <= before && ofClass.trying.size === 0) ofClass.hold = undefined;
      for (const [quota, time] of ofClass.gaveAt)
        if (time + ofClass.facts.periodMs <= now) ofClass.gaveAt.delete(quota);
      if (!ofClass.hold && ofClass.machines.size === 0 && ofClass.gaveAt.size === 0) this.#classes.delete(key);
    }
    for (const [zone, time] of this.#freedAt) if (time <= before) this.#freedAt.delete(zone);
  }
}

function offersOf(machines: MachineState[]): Offer[] {
  return machines.flatMap(({ applicant: { machine }, kept }) =>
    kept.filter(({ unused }) => unused).map((part) => ({ machine, part })),
  );
}

function newClass(facts: ClassFacts): ClassState {
  return { facts, machines: new Set(), trying: new Set(), gaveAt: new Map() };
}

function newHold(cause: Cause, since: number): Hold {
  return { cause, since, refusedAt: since, activeAt: since, beganAt: since, released: 0 };
}

function makeDue(hold: Hold, now: number, again: boolean): void {
  hold.early = { at: now, again: again || Boolean(hold.early?.again) };
}

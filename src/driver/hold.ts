/**
 * The capacity hold: which Machine may ask the cloud, and when.
 * It is a state machine over plain data. It reads no clock and calls nothing: each event brings its time.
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

/** A scheduler can take this long to see the room that a deleted server left. */
const FREED_ROOM_LAG_MS = MINUTE;
const FORGET_AFTER_MS = 60 * MINUTE;
const NEVER = Number.NEGATIVE_INFINITY;
const UNKNOWN_CAUSE: Cause = { shortages: [], isQuota: false };

/** With "soon", an attempt is running whose outcome the Machine should hear first. */
export type Answer = { verdict: "go" } | { verdict: "wait" | "soon"; cause: Cause };

/** The events of one Machine must come in order, and each call must begin with `see`. */
export class CapacityHold {
  /** Least recently seen first. */
  readonly #machines = new Map<string, MachineState>();
  readonly #classes = new Map<string, ClassState>();
  readonly #freedAt = new Map<string, number>();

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
    // The driver that saw this hold begin has gone, and only the Machines' age tells when that was.
    if (hold.since === NEVER && applicant.told) hold.beganAt = Math.min(hold.beganAt, applicant.createdAt ?? now);
  }

  /** Whether the cloud must be read before the Machine can be told to wait. */
  needsStock(machine: string, now: number): boolean {
    const { state, ofClass } = this.#find(machine);
    return ofClass.hold !== undefined && isStale(state, now);
  }

  /** `staleAt` is given if a write that was cut off could still land after the read. */
  stocked(machine: string, { hasServer, kept }: Stock, staleAt?: number): void {
    Object.assign(this.#find(machine).state, { exempt: hasServer, kept: hasServer ? [] : kept, staleAt });
  }

  /** Its class is held, and it is known to have no server. */
  isWaiting(machine: string, now: number): boolean {
    const { state, ofClass } = this.#find(machine);
    return ofClass.hold !== undefined && !state.exempt && !isStale(state, now);
  }

  /** After "go", the attempt must end in `succeeded`, `refused` or `stumbled`. */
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
    // Only the attempt's end can say again what is kept.
    Object.assign(state, { attempt: { beganAt: now, keptBefore: state.kept, early }, kept: [] });
    return { verdict: "go" };
  }

  /** Returns whether that has ended the wait of other Machines. */
  succeeded(machine: string, now: number): boolean {
    const { ofClass } = this.#endAttempt(machine, now);
    this.exempt(machine);
    const othersWaited = isInNeed(ofClass);
    ofClass.hold = undefined;
    ofClass.succeededAt = now;
    return othersWaited;
  }

  refused(machine: string, cause: Cause, kept: readonly Part[], now: number): void {
    const { state, ofClass, beganAt, early } = this.#endAttempt(machine, now);
    Object.assign(state, { exempt: false, kept, staleAt: undefined, refusedAt: now, stumbled: false, told: true });
    ofClass.hold = Object.assign(ofClass.hold ?? newHold(cause, now), { cause, refusedAt: now, activeAt: now });
    const roomMayBeComing = beganAt < (this.#freedAt.get(ofClass.facts.zone) ?? NEVER) + FREED_ROOM_LAG_MS;
    if (early?.again || roomMayBeComing) ofClass.hold.early ??= { at: now + FREED_ROOM_LAG_MS, again: false };
  }

  /** The attempt has shown nothing about room, so the next one is as due as this one was. */
  stumbled(machine: string, now: number): void {
    const { state, ofClass, early } = this.#endAttempt(machine, now);
    Object.assign(state, { exempt: false, kept: [], staleAt: now, stumbled: true });
    if (ofClass.hold && early) ofClass.hold.early ??= early;
  }

  /** A call has shown that it has a server, or that room is not what it lacks. */
  exempt(machine: string): void {
    const state = this.#machines.get(machine);
    if (state) Object.assign(state, { exempt: true, kept: [], staleAt: undefined });
  }

  /** Something is being removed of what it has. */
  doubt(machine: string): void {
    const state = this.#machines.get(machine);
    if (state) Object.assign(state, { kept: [], staleAt: NEVER });
  }

  deleted(machine: string, now: number): void {
    const state = this.#machines.get(machine);
    if (!state) return;
    const ofClass = this.#forget(state);
    if (ofClass?.hold && !state.exempt && waitingOf(ofClass, now).length === 0) makeDue(ofClass.hold, now, false);
  }

  /** A server that took up room in the zone is gone. */
  roomFreed(zone: string, now: number): void {
    this.#freedAt.set(zone, now);
    for (const { facts, hold } of this.#classes.values()) if (hold && facts.zone === zone) makeDue(hold, now, true);
  }

  /** The fewest parts that would cover what a running attempt lacks, beside its `own`. They no longer count as kept. */
  takeParts(machine: string, shortages: readonly Shortage[], own: readonly Part[], now: number): Offer[] {
    const { state, ofClass } = this.#find(machine);
    // A Machine that has given up its port and kept its disk must not wait for a sibling that has only a port.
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

  /** So many of the parts that the Machine has given up are gone. */
  released(machine: string, count: number): void {
    const hold = this.#classes.get(this.#machines.get(machine)?.applicant.machineClass.key ?? "")?.hold;
    if (hold) hold.released += count;
  }

  /** `name` has the class's namespace. */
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
    // A changed class may well fit.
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

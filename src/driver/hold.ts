/** The capacity hold: which Machine may ask the cloud, and when. docs/capacity.md states the rules. */
import { type Clock, MINUTE } from "../support/clock.js";

/** A scheduler can take this long to see the room that a deleted server left. */
const FREED_ROOM_LAG_MS = MINUTE;
/** The controller asks about a waiting Machine at least every 10 minutes. One that it has dropped is forgotten. */
const FORGET_AFTER_MS = 60 * MINUTE;

/** A Machine that asks to be created. */
export interface Applicant {
  machine: string;
  /** Changes with the class's name, providerSpec and credentials. */
  classKey: string;
  provider: string;
  zone: string;
  createdAt: number | undefined;
}

export interface Wait {
  /** The cloud's last refusal: of this Machine, or else of its class. */
  reason: string;
  until: number;
  /** False while the Machine waits only because of a sibling's refusal. */
  refused: boolean;
}

/** Removes what a refused Machine keeps. True if there was something. */
export type Release = () => Promise<boolean>;

interface MachineState {
  applicant: Applicant;
  seenAt: number;
  /** It may have something in the cloud, so its class's timer does not apply to it. */
  tried: boolean;
  /** Set from its refusal until its next success or its class's. */
  refusal?: { reason: string; until: number } | undefined;
  release?: Release | undefined;
}

interface Shortage {
  provider: string;
  zone: string;
  reason: string;
  /** When the next Machine that was never tried may go. */
  until: number;
  waiting: Set<MachineState>;
}

export class CapacityHold {
  readonly #clock: Clock;
  readonly #startedAt: number;
  /** Least recently seen first. */
  readonly #machines = new Map<string, MachineState>();
  readonly #shortages = new Map<string, Shortage>();
  readonly #freedAt = new Map<string, number>();

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#startedAt = clock.now();
  }

  /** What the Machine would have to wait for, if it asked now. Changes nothing. */
  waitOf(applicant: Applicant): Wait | undefined {
    const { tried, refusal } = this.#stateOf(applicant);
    const timer = tried ? refusal : this.#shortages.get(applicant.classKey);
    if (!timer || timer.until <= this.#clock.now()) return undefined;
    return { reason: timer.reason, until: timer.until, refused: tried };
  }

  /** Lets the Machine ask the cloud, or says what it waits for. Waiting extends no timer. */
  admit(applicant: Applicant, periodMs: number): Wait | undefined {
    this.#forgetDropped();
    const state = this.#remember(applicant);
    const wait = this.waitOf(applicant);
    const shortage = this.#shortages.get(applicant.classKey);
    if (wait) {
      shortage?.waiting.add(state);
      return wait;
    }
    // This is the period's one new Machine. Its siblings are turned away now, not when its attempt ends.
    if (shortage && !state.tried) shortage.until = this.#clock.now() + periodMs;
    state.tried = true;
    return undefined;
  }

  /** Records the cloud's refusal of an attempt that began at `beganAt`. Returns the time of the next one. */
  refused(
    applicant: Applicant,
    attempt: { reason: string; beganAt: number; periodMs: number; release?: Release },
  ): number {
    const { classKey, provider, zone } = applicant;
    const { reason, beganAt, periodMs, release } = attempt;
    const now = this.#clock.now();
    const state = this.#remember(applicant);
    const shortage = this.#shortages.get(classKey) ?? { provider, zone, reason, until: 0, waiting: new Set() };
    this.#shortages.set(classKey, shortage);
    if (!state.refusal) shortage.until = now + periodMs;
    shortage.reason = reason;
    shortage.waiting.add(state);

    const roomMayBeComing = beganAt <= (this.#freedAt.get(zone) ?? Number.NEGATIVE_INFINITY) + FREED_ROOM_LAG_MS;
    state.refusal = { reason, until: now + (roomMayBeComing ? Math.min(periodMs, FREED_ROOM_LAG_MS) : periodMs) };
    state.release = release;
    return state.refusal.until;
  }

  /** A success shows that there is room again, and ends all waits of the class. */
  succeeded({ classKey }: Applicant): void {
    for (const state of this.#shortages.get(classKey)?.waiting ?? []) {
      state.refusal = undefined;
      state.release = undefined;
    }
    this.#shortages.delete(classKey);
  }

  /** The Machine may have got a server since its refusal, so nothing is known of what it keeps. */
  dropRelease(machine: string): void {
    const state = this.#machines.get(machine);
    if (state) state.release = undefined;
  }

  /** The Machine is gone. A hold ends with its last waiting Machine. */
  forget(machine: string): void {
    const state = this.#machines.get(machine);
    if (!state) return;
    this.#machines.delete(machine);
    const { classKey } = state.applicant;
    const waiting = this.#shortages.get(classKey)?.waiting;
    if (waiting?.delete(state) && waiting.size === 0) this.#shortages.delete(classKey);
  }

  /** A server is gone: one waiting Machine of each class of its zone gets a turn, first one that keeps something. */
  roomFreed(zone: string): void {
    const now = this.#clock.now();
    this.#freedAt.set(zone, now);
    for (const shortage of this.#shortages.values()) {
      if (shortage.zone !== zone) continue;
      const waiting = [...shortage.waiting].filter(({ applicant }) => this.waitOf(applicant));
      const lucky = waiting.find(({ release }) => release) ?? waiting[0];
      if (!lucky) continue;
      lucky.tried = true;
      if (lucky.refusal) lucky.refusal.until = now;
    }
  }

  /** Hands over the means to release what other classes' idle waiting Machines keep. Each is handed over once. */
  takeReleases({ classKey, provider }: Applicant, isIdle: (machine: string) => boolean): Release[] {
    const releases: Release[] = [];
    for (const [key, shortage] of this.#shortages) {
      if (key === classKey || shortage.provider !== provider) continue;
      for (const state of shortage.waiting) {
        if (!state.release || !isIdle(state.applicant.machine)) continue;
        releases.push(state.release);
        state.release = undefined;
      }
    }
    return releases;
  }

  /** The provider of each class that is on hold. */
  heldProviders(): string[] {
    this.#forgetDropped();
    return [...this.#shortages.values()].map(({ provider }) => provider);
  }

  #stateOf(applicant: Applicant): MachineState {
    const known = this.#machines.get(applicant.machine);
    if (known?.applicant.classKey === applicant.classKey) return known;
    const olderThanUs = applicant.createdAt !== undefined && applicant.createdAt < this.#startedAt;
    return { applicant, seenAt: 0, tried: known?.tried ?? olderThanUs };
  }

  #remember(applicant: Applicant): MachineState {
    const state = this.#stateOf(applicant);
    if (this.#machines.get(applicant.machine) === state) this.#machines.delete(applicant.machine);
    else this.forget(applicant.machine);
    state.seenAt = this.#clock.now();
    this.#machines.set(applicant.machine, state);
    return state;
  }

  #forgetDropped(): void {
    const before = this.#clock.now() - FORGET_AFTER_MS;
    for (const [machine, { seenAt, applicant, refusal }] of this.#machines) {
      if (seenAt >= before) return;
      const timer = refusal ?? this.#shortages.get(applicant.classKey);
      if (!timer || timer.until < before) this.forget(machine);
    }
  }
}

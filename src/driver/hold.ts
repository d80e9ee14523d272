/** The capacity hold: which Machine may ask the cloud, and when. docs/capacity.md states the rules. */
import { type Part, type Shortage, wouldEase } from "../kit/parts.js";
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

/** The cloud's refusal, and the time before which it is not asked again. */
interface Timer {
  reason: string;
  shortages: readonly Shortage[];
  until: number;
}

/** The timer is the Machine's own, or else its class's. */
export interface Held extends Timer {
  /** False while the Machine waits only because of a sibling's refusal. */
  refused: boolean;
}

export interface Refusal extends Omit<Timer, "until"> {
  kept: readonly Part[];
  /** When the attempt began. */
  beganAt: number;
  periodMs: number;
}

export interface Keeper {
  machine: string;
  kept: readonly Part[];
}

interface MachineState {
  applicant: Applicant;
  seenAt: number;
  /** It may have something in the cloud, so its class's timer does not apply to it. */
  tried: boolean;
  /** Set from its refusal until its next success or its class's. */
  refusal?: Timer | undefined;
  /** What its last refusal left in the cloud. Empty once that may have changed. */
  kept: readonly Part[];
}

/** `until` is when the next Machine that was never tried may go. */
interface ClassHold extends Timer {
  provider: string;
  zone: string;
  waiting: Set<MachineState>;
}

export class CapacityHold {
  readonly #clock: Clock;
  readonly #startedAt: number;
  /** Least recently seen first. */
  readonly #machines = new Map<string, MachineState>();
  readonly #classes = new Map<string, ClassHold>();
  readonly #freedAt = new Map<string, number>();

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#startedAt = clock.now();
  }

  /** What the Machine would have to wait for, if it asked now. Changes nothing. */
  waitOf(applicant: Applicant): Held | undefined {
    const { tried, refusal } = this.#stateOf(applicant);
    const timer = tried ? refusal : this.#classes.get(applicant.classKey);
    if (!timer || timer.until <= this.#clock.now()) return undefined;
    return { reason: timer.reason, shortages: timer.shortages, until: timer.until, refused: tried };
  }

  /** Lets the Machine ask the cloud, or says what it waits for. Waiting extends no timer. */
  admit(applicant: Applicant, periodMs: number): Held | undefined {
    this.#forgetDropped();
    const state = this.#remember(applicant);
    const wait = this.waitOf(applicant);
    const ofClass = this.#classes.get(applicant.classKey);
    if (wait) {
      ofClass?.waiting.add(state);
      return wait;
    }
    // This is the period's one new Machine. Its siblings are turned away now, not when its attempt ends.
    if (ofClass && !state.tried) ofClass.until = this.#clock.now() + periodMs;
    state.tried = true;
    return undefined;
  }

  /** Records the cloud's refusal of an attempt. Returns the time of the next one. */
  refused(applicant: Applicant, { reason, shortages, kept, beganAt, periodMs }: Refusal): number {
    const { classKey, provider, zone } = applicant;
    const now = this.#clock.now();
    const state = this.#remember(applicant);
    const ofClass = this.#classes.get(classKey) ?? { provider, zone, reason, shortages, until: 0, waiting: new Set() };
    this.#classes.set(classKey, ofClass);
    if (!state.refusal) ofClass.until = now + periodMs;
    Object.assign(ofClass, { reason, shortages });
    ofClass.waiting.add(state);

    const roomMayBeComing = beganAt <= (this.#freedAt.get(zone) ?? Number.NEGATIVE_INFINITY) + FREED_ROOM_LAG_MS;
    const until = now + (roomMayBeComing ? Math.min(periodMs, FREED_ROOM_LAG_MS) : periodMs);
    state.refusal = { reason, shortages, until };
    state.kept = kept;
    return until;
  }

  /** A success shows that there is room again, and ends all waits of the class. */
  succeeded({ classKey }: Applicant): void {
    for (const state of this.#classes.get(classKey)?.waiting ?? []) {
      state.refusal = undefined;
      state.kept = [];
    }
    this.#classes.delete(classKey);
  }

  /** The Machine may have got a server since its refusal, so nothing is known of what it keeps. */
  forgetKept(machine: string): void {
    const state = this.#machines.get(machine);
    if (state) state.kept = [];
  }

  /** The Machine is gone. A hold ends with its last waiting Machine. */
  forget(machine: string): void {
    const state = this.#machines.get(machine);
    if (!state) return;
    this.#machines.delete(machine);
    const { classKey } = state.applicant;
    const waiting = this.#classes.get(classKey)?.waiting;
    if (waiting?.delete(state) && waiting.size === 0) this.#classes.delete(classKey);
  }

  /** A server is gone: one waiting Machine of each class of its zone gets a turn, first one that keeps something. */
  roomFreed(zone: string): void {
    const now = this.#clock.now();
    this.#freedAt.set(zone, now);
    for (const ofClass of this.#classes.values()) {
      if (ofClass.zone !== zone) continue;
      const waiting = [...ofClass.waiting].filter(({ applicant }) => this.waitOf(applicant));
      const lucky = waiting.find(({ kept }) => kept.length > 0) ?? waiting[0];
      if (!lucky) continue;
      lucky.tried = true;
      if (lucky.refusal) lucky.refusal.until = now;
    }
  }

  /**
   * The idle waiting Machines of other classes that keep an unused part of what has run out, each with all that it keeps.
   * They are about to release it, so each is named once.
   */
  takeKeepers(
    { classKey, provider }: Applicant,
    shortages: readonly Shortage[],
    isIdle: (machine: string) => boolean,
  ): Keeper[] {
    const keepers = [...this.#classes]
      .flatMap(([key, other]) => (key !== classKey && other.provider === provider ? [...other.waiting] : []))
      .filter(
        ({ applicant, kept }) =>
          wouldEase(
            kept.filter(({ unused }) => unused),
            shortages,
          ) && isIdle(applicant.machine),
      );
    return keepers.map((state) => {
      const { applicant, kept } = state;
      state.kept = [];
      return { machine: applicant.machine, kept };
    });
  }

  keepsSomething(machine: string): boolean {
    return Boolean(this.#machines.get(machine)?.kept.length);
  }

  /** The provider of each class that is on hold. */
  heldProviders(): string[] {
    this.#forgetDropped();
    return [...this.#classes.values()].map(({ provider }) => provider);
  }

  #stateOf(applicant: Applicant): MachineState {
    const known = this.#machines.get(applicant.machine);
    if (known?.applicant.classKey === applicant.classKey) return known;
    const olderThanUs = applicant.createdAt !== undefined && applicant.createdAt < this.#startedAt;
    return { applicant, seenAt: 0, kept: [], tried: known?.tried ?? olderThanUs };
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
      const timer = refusal ?? this.#classes.get(applicant.classKey);
      if (!timer || timer.until < before) this.forget(machine);
    }
  }
}

/** The state machine alone, under drawn events. The checks know only the events and the answers. */
import fc from "fast-check";
import { expect, it } from "vitest";
import { MINUTE, SECOND } from "../support/clock.js";
import { CapacityHold } from "./hold.js";

const PERIOD = 10 * MINUTE;
const CAUSE = { shortages: [], isQuota: false };
const NO_VOLUME = { resource: "volumes", scope: "project p", amount: 1 } as const;
const CLASSES = ["a", "b"];
const MACHINES = CLASSES.flatMap((name) => [1, 2, 3, 4, 5, 6].map((number) => `${name}${number}`));

const machine = fc.constantFrom(...MACHINES);
const weighted = (weight: number, model) => ({ weight, arbitrary: fc.record(model) });
const ends = ["keeps", "keeps", "keeps", "bare", "bare", "hungry", "hungry", "succeeds", "stumbles"];
const event = fc.oneof(
  weighted(8, { do: fc.constant("ask"), machine }),
  weighted(6, { do: fc.constant("askAll"), machine }),
  weighted(12, { do: fc.constant("end"), pick: fc.nat(11), how: fc.constantFrom(...ends) }),
  weighted(10, {
    do: fc.constant("pass"),
    ms: fc.constantFrom(SECOND, MINUTE, MINUTE, PERIOD / 4, PERIOD, 7 * PERIOD),
  }),
  weighted(3, { do: fc.constantFrom("fail", "delete", "retryNow", "freeRoom"), machine }),
);

class Play {
  readonly hold = new CapacityHold();
  now = 0;
  readonly running = new Set<string>();
  /** What the events so far prove of each Machine and class. */
  readonly machines = Object.fromEntries(MACHINES.map((name) => [name, {}]));
  readonly classes = Object.fromEntries(CLASSES.map((name) => [name, { retryNow: 0, passes: 0 }]));

  readonly seen: Set<string>;

  constructor(seen: Set<string>) {
    this.seen = seen;
  }

  ask(name: string) {
    if (this.running.has(name)) return undefined;
    const { hold, now } = this;
    const [own, ofClass] = [this.machines[name], this.classes[name[0]]];
    if (now - ofClass.activeAt >= 60 * MINUTE && !this.isTrying(name)) ofClass.heldSince = undefined;
    const facts = { key: name[0], name: name[0], cloud: "c", zone: "z", periodMs: PERIOD };
    const shown = { inherited: false, hasProviderID: false, told: false, leaving: Boolean(own.failed) };
    hold.see({ machine: name, machineClass: { ...facts, retryNow: `${ofClass.retryNow}` }, ...shown }, now);
    if (hold.needsStock(name, now)) hold.stocked(name, { hasServer: false, kept: [] });
    if (now - own.askedAt >= 60 * MINUTE)
      Object.assign(own, { hasServer: false, told: false, keeps: false, refusedAt: undefined });
    own.askedAt = now;
    if (!own.hasServer && !own.failed) ofClass.activeAt = now;

    const announced = hold.statusOf(name[0], now)?.nextAttemptAt;
    const { verdict } = hold.admit(name, now);
    if (verdict === "go" && !own.hasServer && announced) expect(announced, "none goes before it is due").toBe(now);
    this.seen.add(verdict);
    if (own.hasServer || ofClass.heldSince === undefined) expect(verdict, "nothing holds it").toBe("go");
    else if (verdict === "go") this.checkTurn(name);
    else expect(verdict).toBe(this.isTrying(name) && !own.told ? "soon" : "wait");
    own.told ||= verdict === "wait";
    if (verdict === "go") this.running.add(name);
    if (verdict === "go") own.keeps = false;
    return verdict;
  }

  checkTurn(name: string) {
    const { now } = this;
    const [own, ofClass] = [this.machines[name], this.classes[name[0]]];
    expect(this.isTrying(name), "one attempt at a time").toBe(false);
    expect(own.failed, "none for a Failed Machine").toBeFalsy();
    const waiting = this.waiting(name);
    const hasRested = ({ refusedAt }) => !(now - refusedAt < PERIOD);
    const isDue = now >= Math.max(ofClass.heldSince + PERIOD, ofClass.refusedAt + PERIOD / Math.min(waiting.length, 4));
    const isItsTurn = hasRested(own) && (own.keeps || !waiting.some((one) => one.keeps && hasRested(one)));
    own.onPass = !(isDue && isItsTurn);
    this.seen.add(own.onPass ? "ahead of the timer" : "by the timer");
    if (own.onPass) expect(ofClass.passes--, "an attempt ahead of the timer needs an event").toBeGreaterThan(0);
  }

  end(name: string, how: string) {
    const { hold, now } = this;
    const [own, ofClass] = [this.machines[name], this.classes[name[0]]];
    if (how === "hungry") this.checkRelease(name);
    this.running.delete(name);
    if (how === "stumbles" && own.onPass) ofClass.passes++;
    Object.assign(own, { askedAt: now, hasServer: how === "succeeds", keeps: how === "keeps", onPass: false });
    if (how === "stumbles") return hold.stumbled(name, now);
    if (how === "succeeds") {
      ofClass.heldSince = undefined;
      return hold.succeeded(name, now);
    }
    hold.refused(name, CAUSE, own.keeps ? [{ kind: "volume", id: name, uses: [NO_VOLUME], unused: true }] : [], now);
    Object.assign(own, { refusedAt: now, told: true });
    Object.assign(ofClass, { heldSince: ofClass.heldSince ?? now, refusedAt: now, activeAt: now });
  }

  checkRelease(name: string) {
    const taken = this.hold.takeParts(name, [NO_VOLUME], [], this.now);
    expect(taken.length).toBeLessThan(2);
    for (const { machine: giver } of taken) {
      this.seen.add("release");
      expect(giver[0]).not.toBe(name[0]);
      expect(this.machines[giver].keeps, "it takes only what is kept").toBe(true);
      expect(this.waiting(name).filter(({ keeps }) => keeps)).toEqual([]);
      expect(this.now - this.classes[name[0]].gaveAt < PERIOD, "it takes nothing back").toBe(false);
      this.machines[giver].keeps = false;
      this.classes[giver[0]].gaveAt = this.now;
    }
  }

  take({ do: what, machine: name, pick, how, ms }) {
    const siblings = name && MACHINES.filter((other) => other[0] === name[0]);
    if (what === "ask") this.ask(name);
    if (what === "askAll") for (const other of [name, ...siblings]) this.ask(other);
    if (what === "askAll" && this.hold.statusOf(name[0], this.now)?.nextAttemptAt === this.now) {
      // The first round has shown who waits.
      for (const other of siblings) this.ask(other);
      expect(this.isTrying(name), "one goes when it is due").toBe(true);
    }
    if (what === "end" && this.running.size > 0) this.end([...this.running][pick % this.running.size], how);
    if (what === "pass") this.now += ms;
    if (what === "retryNow") this.classes[name[0]].retryNow++;
    if (what === "retryNow") this.classes[name[0]].passes++;
    if (what === "freeRoom") this.hold.roomFreed("z", this.now);
    if (what === "freeRoom") for (const ofClass of Object.values(this.classes)) ofClass.passes += 2;
    if (this.running.has(name)) return;
    if (what === "fail") this.machines[name].failed = true;
    if (what === "fail") this.ask(name);
    if (what !== "delete") return;
    this.hold.deleted(name, this.now);
    this.machines[name] = {};
    if (this.waiting(name).length === 0) this.classes[name[0]].passes++;
  }

  isTrying(name: string) {
    return [...this.running].some((other) => other[0] === name[0] && !this.machines[other].hasServer);
  }

  waiting(name: string) {
    const counts = (other: string, { hasServer, failed, askedAt }) =>
      other[0] === name[0] && !hasServer && !failed && (this.running.has(other) || this.now - askedAt < 2 * MINUTE);
    return MACHINES.filter((other) => counts(other, this.machines[other])).map((other) => this.machines[other]);
  }
}

it("keeps its rules in any order of events, and lets every Machine go once there is room", () => {
  const seen = new Set<string>();
  const property = fc.property(fc.array(event, { maxLength: 120, size: "max" }), (events) => {
    const play = new Play(seen);
    for (const one of events) play.take(one);

    for (let minute = 0; minute <= PERIOD / MINUTE + 1; minute++, play.now += MINUTE) {
      for (const name of MACHINES) play.ask(name);
      for (const name of play.running) play.end(name, "succeeds");
    }
    expect(MACHINES.filter((name) => !play.machines[name].hasServer && !play.machines[name].failed)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.HOLD_RUNS ?? 300) });
  expect([...seen].sort()).toEqual(["ahead of the timer", "by the timer", "go", "release", "soon", "wait"]);
});

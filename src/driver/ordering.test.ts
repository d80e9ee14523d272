import { setImmediate } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { gate, useManualClock } from "../../test/support/manual-clock.js";
import { LateWrites, MachineOrder } from "./ordering.js";

const { signal } = new AbortController();

describe("MachineOrder", () => {
  it("runs one Machine's calls in order, past a failure, while other Machines go ahead", async () => {
    const order = new MachineOrder();
    const first = gate();
    const ran: string[] = [];
    const run = (machine: string, call: string) => order.run(machine, signal, async () => ran.push(call));
    const calls = Promise.allSettled([order.run("a", signal, () => first.promise), run("a", "a2"), run("a", "a3")]);
    await run("b", "b1");
    first.fail(new Error("refused"));
    await calls;
    expect(ran).toEqual(["b1", "a2", "a3"]);
    await setImmediate();
    expect(order.isBusy("a")).toBe(false);
  });

  it("lets a queued call leave at once, without letting the next one overtake", async () => {
    const order = new MachineOrder();
    const first = gate();
    const leaving = new AbortController();
    const [second, third] = [vi.fn(), vi.fn()];
    void order.run("a", signal, () => first.promise);
    const left = order.run("a", leaving.signal, second);
    const last = order.run("a", signal, third);
    leaving.abort("canceled");
    await expect(left).rejects.toBe("canceled");
    await setImmediate();
    expect(third).not.toHaveBeenCalled();
    first.open();
    await last;
    expect(second).not.toHaveBeenCalled();
  });
});

describe("LateWrites", () => {
  it("holds back, for 10 s, only Machines that were cut off or are older than the process", async () => {
    const clock = useManualClock();
    const writes = new LateWrites(clock);
    await clock.advance(3000);
    writes.cutOff("cut off");
    const machines = { "cut off": 1000, older: -1000, newer: 1000, undated: undefined };
    const times = Object.entries(machines).map(async ([name, createdAt]) => {
      await writes.settle(name, createdAt, signal);
      return [name, clock.now()];
    });
    await clock.advance(60_000);
    expect(Object.fromEntries(await Promise.all(times))).toEqual({
      "cut off": 13_000,
      older: 10_000,
      newer: 3000,
      undated: 3000,
    });
  });
});

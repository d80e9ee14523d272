import { setImmediate } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { gate } from "../conformance/gate.js";
import { MachineOrder } from "./machine-order.js";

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

import { getEventListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import { expect, it, vi } from "vitest";
import { gate } from "../conformance/gate.js";
import { MINUTE, systemClock } from "./clock.js";
import { abortable, allDone, withSignals } from "./signals.js";

it("lets a caller stop waiting for shared work", async () => {
  const work = gate<string>();
  const leaving = new AbortController();
  const waits = [abortable(work.promise, leaving.signal), abortable(work.promise, new AbortController().signal)];
  leaving.abort("left");
  work.open("done");
  expect(await Promise.allSettled(waits)).toMatchObject([{ reason: "left" }, { value: "done" }]);
});

it("follows any parent, one that had already aborted too", async () => {
  const parent = new AbortController();
  const sleep = () => withSignals([undefined, parent.signal], ({ signal }) => systemClock.sleep(MINUTE, signal));
  const running = sleep();
  parent.abort("shutdown");
  await expect(running).rejects.toBe("shutdown");
  await expect(sleep()).rejects.toBe("shutdown");
});

it("leaves no listener on a long-lived signal", async () => {
  const { signal } = new AbortController();
  await Promise.allSettled([
    withSignals([signal], () => Promise.reject(new Error("failed"))),
    abortable(Promise.reject(new Error("failed")), signal),
    abortable(Promise.resolve(), signal),
  ]);
  await setImmediate();
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

it("fails only after every part has ended", async () => {
  const write = gate();
  const failed = vi.fn();
  const all = allDone([Promise.reject("refused"), write.promise]).catch(failed);
  await setImmediate();
  expect(failed).not.toHaveBeenCalled();
  write.open();
  await all;
  expect(failed).toHaveBeenCalledWith("refused");
});

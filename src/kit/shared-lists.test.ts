import { expect, it } from "vitest";
import { useManualClock } from "../../test/support/manual-clock.js";
import { gate } from "../conformance/gate.js";
import type { ClassCall } from "./provider.js";
import { SharedLists } from "./shared-lists.js";

function setUp() {
  const clock = useManualClock();
  const lists = new SharedLists(clock);
  const signals: AbortSignal[] = [];
  /** Resolves to the number of the reading that served it. */
  function list(name: string, options: { account?: string; key?: string; signal?: AbortSignal; until?: unknown } = {}) {
    const { account = "a", key = "marks", signal = new AbortController().signal, until } = options;
    const call = { machineClass: { name, namespace: "default" }, signal } as ClassCall;
    return lists.lend(call, account).share(key, async (shared) => {
      const number = signals.push(shared);
      await until;
      return number;
    });
  }
  return { clock, lists, list, signals };
}

it("reads once for the classes that share credentials and key", async () => {
  const { list } = setUp();
  expect([await list("a"), await list("b"), await list("c")]).toEqual([1, 1, 1]);
  expect([await list("d", { account: "other" }), await list("e", { key: "other" })]).toEqual([2, 3]);
});

it("reads again for a class that asks twice in a row, but once for its concurrent calls", async () => {
  const { list } = setUp();
  expect([await list("a"), await list("b"), await list("a"), await list("a")]).toEqual([1, 1, 1, 2]);
  expect(await Promise.all([list("a"), list("a"), list("a")])).toEqual([3, 3, 3]);
});

it("serves a reading for 5 seconds", async () => {
  const { clock, list } = setUp();
  await list("a");
  await clock.advance(4999);
  expect(await list("b")).toBe(1);
  await clock.advance(1);
  expect(await list("c")).toBe(2);
});

it("serves no reading that began before a write ended, even a failed one", async () => {
  const { lists, list } = setUp();
  const [write, slow] = [gate(), gate()];
  await list("a");
  const writing = lists.aroundWrite(() => write.promise);
  const during = list("b", { until: slow.promise });
  write.fail("refused");
  await expect(writing).rejects.toBe("refused");
  const after = list("c");
  slow.open();
  expect([await during, await after, await list("d")]).toEqual([2, 3, 3]);
});

it("ends a reading with its last caller, and when it fails", async () => {
  const { clock, list, signals } = setUp();
  const [first, second, broken] = [new AbortController(), new AbortController(), gate()];
  void Promise.allSettled([list("a", { signal: first.signal, until: gate().promise }), list("b", second)]);
  first.abort();
  await clock.advance(0);
  expect(signals[0].aborted).toBe(false);
  second.abort();
  await clock.advance(0);
  expect(signals[0].aborted).toBe(true);

  const failing = list("c", { until: broken.promise });
  broken.fail("down");
  await expect(failing).rejects.toBe("down");
  expect(signals[1].aborted).toBe(true);
  expect(await list("d")).toBe(3);
});

import { expect, it } from "vitest";
import { useManualClock } from "../../test/support/manual-clock.js";
import { gate } from "../conformance/gate.js";
import { createBatcher } from "./batcher.js";

const { signal } = new AbortController();

function setUp(limit = 10) {
  const clock = useManualClock();
  const loads: { keys: string[]; shared: AbortSignal; end(): void; fail(reason: unknown): void }[] = [];
  const look = createBatcher<string>({
    clock,
    limit,
    async load(keys, shared) {
      const { promise, open: end, fail } = gate();
      const number = loads.push({ keys, shared, end, fail });
      await promise;
      return (key) => `${key} from load ${number}`;
    },
  });
  return { clock, loads, look, keys: () => loads.map(({ keys }) => keys) };
}

it("merges keys that arrive together, up to the limit", async () => {
  const { clock, loads, look, keys } = setUp(2);
  const answers = Promise.all(["a", "a", "b", "c", "d"].map((key) => look(key, signal)));
  await clock.advance(100);
  expect(keys()).toEqual([
    ["a", "b"],
    ["c", "d"],
  ]);
  for (const load of loads) load.end();
  expect(await answers).toEqual(["a from load 1", "a from load 1", "b from load 1", "c from load 2", "d from load 2"]);
});

it("never answers from a load that began before the question, and gathers keys meanwhile", async () => {
  const { clock, loads, look, keys } = setUp();
  void look("a", signal);
  await clock.advance(100);
  const again = look("a", signal);
  await clock.advance(300);
  void look("b", signal);
  loads[0].end();
  await clock.advance(0);
  loads[1].end();
  expect(await again).toBe("a from load 2");
  expect(keys()).toEqual([["a"], ["a", "b"]]);
});

it("waits only a second for a load that hangs", async () => {
  const { clock, look, keys } = setUp();
  void look("a", signal);
  await clock.advance(100);
  void look("b", signal);
  await clock.advance(1100);
  expect(keys()).toEqual([["a"], ["b"]]);
});

it("lets one caller leave, and gives a failure to those that stay", async () => {
  const { clock, loads, look } = setUp();
  const leaving = new AbortController();
  const outcomes = Promise.allSettled([look("a", leaving.signal), look("b", signal)]);
  leaving.abort("left");
  await clock.advance(100);
  loads[0].fail("down");
  expect(await outcomes).toMatchObject([{ reason: "left" }, { reason: "down" }]);
});

it("ends a load with its last caller, and starts none that nobody waits for", async () => {
  const { clock, loads, look, keys } = setUp();
  const [first, second, third] = [new AbortController(), new AbortController(), new AbortController()];
  void Promise.allSettled([look("a", first.signal), look("b", second.signal)]);
  await clock.advance(100);
  first.abort();
  await clock.advance(0);
  expect(loads[0].shared.aborted).toBe(false);
  second.abort();
  await clock.advance(0);
  expect(loads[0].shared.aborted).toBe(true);

  void Promise.allSettled([look("c", third.signal)]);
  third.abort();
  await clock.advance(0);
  void look("d", signal);
  await clock.advance(2000);
  expect(keys()).toEqual([["a", "b"], ["d"]]);
});

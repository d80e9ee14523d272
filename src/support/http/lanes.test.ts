import { getEventListeners } from "node:events";
import { expect, it, vi } from "vitest";
import { gate } from "../../conformance/gate.js";
import { createLanes } from "./lanes.js";

const { signal } = new AbortController();

it("admits in order of arrival, also after a failure, and keeps nothing of an idle lane", async () => {
  const lanes = createLanes(1);
  const order: number[] = [];
  const all = [1, 2, 3].map((number) =>
    lanes.run("nova", signal, async () => {
      order.push(number);
      if (number === 1) throw new Error("broke");
    }),
  );
  expect([order, lanes.busy()]).toEqual([[1], ["nova"]]);
  await Promise.allSettled(all);
  expect([order, lanes.busy(), getEventListeners(signal, "abort")]).toEqual([[1, 2, 3], [], []]);
});

it("lets work leave the queue while the lane still hangs, and gives its place to the next", async () => {
  const lanes = createLanes(1);
  const hang = gate<string>();
  const controller = new AbortController();
  const canceled = vi.fn();
  const first = lanes.run("cinder", signal, () => hang.promise);
  const second = lanes.run("cinder", controller.signal, canceled);
  const third = lanes.run("cinder", signal, async () => "third");
  controller.abort("canceled");
  await expect(second).rejects.toBe("canceled");
  hang.open("first");
  expect(await Promise.all([first, third])).toEqual(["first", "third"]);
  expect(canceled).not.toHaveBeenCalled();
  expect(lanes.busy()).toEqual([]);
});

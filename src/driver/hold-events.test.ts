import fc from "fast-check";
import { expect, it } from "vitest";
import { startStubDriver, stubClass } from "../../test/support/stub-provider.js";
import { requestFor } from "../conformance/requests.js";
import { DriverError } from "../kit/errors.js";
import { MINUTE, SECOND } from "../support/clock.js";

const NO_HOST = [{ resource: "hosts", scope: "zone a" }] as const;
const uses = [
  { resource: "volumes", scope: "project", amount: 1 },
  { resource: "storage", scope: "project", amount: 50 },
] as const;

function start(periodMs = 30 * MINUTE) {
  const rig = startStubDriver({}, { periodMs });
  const { driver, provider, clock } = rig;
  const succeed = provider.createMachine.getMockImplementation();
  const take = async (className = "pool-a") =>
    (await driver.takeEvents({ className, classNamespace: "default" })).events;
  return {
    ...rig,
    take,
    setFull: (message = "No valid host was found") =>
      provider.createMachine.mockImplementation(async ({ machine }) => {
        throw new DriverError(NO_HOST, message, { kept: [{ kind: "volume", id: machine.name, uses, unused: true }] });
      }),
    setFree: () => provider.createMachine.mockImplementation(succeed),
    /** The Machines ask together, as the controller has them, and then the bridge asks for Events. */
    async ask(machines, machineClass = stubClass) {
      await Promise.allSettled(machines.map((machine) => driver.createMachine(requestFor(machineClass, machine))));
      return take();
    },
    /** The minutes at which Events came. */
    async wait(minutes: number, machines) {
      const times: number[] = [];
      for (let minute = 1; minute <= minutes; minute++) {
        clock.advance(MINUTE);
        for (const _ of await this.ask(machines)) times.push(minute);
      }
      return times;
    },
  };
}

it("tells a hold from its beginning to its end", async () => {
  const rig = start();
  rig.setFull();
  expect(await rig.ask(["a", "b"])).toEqual([
    {
      type: "Warning",
      reason: "HoldBegun",
      message:
        "The cloud takes no more Machines of this class (out of hosts), so they wait. The next attempt is at 2030-01-01T00:30:00Z, or when the class's annotation mcm-driver.retry-now changes. The latest refusal: No valid host was found",
    },
  ]);
  expect(await rig.take()).toEqual([]);
  expect(await rig.wait(29, ["a", "b", "c"])).toEqual([]);

  rig.provider.releaseKept.mockImplementation(async (_, parts) => [...parts]);
  rig.provider.createMachine.mockRejectedValueOnce(new DriverError([uses[0]], "quota"));
  await rig.ask(["hungry"], { ...stubClass, name: "pool-b" });
  rig.clock.advance(MINUTE);
  expect(await rig.ask(["c"])).toMatchObject([
    {
      reason: "StillHeld",
      message:
        "Held for 30m (out of hosts). Waiting: 3 Machines. Kept: 1 volume, 50 GiB. Released to others: 1 part. The next attempt is due. The latest refusal: No valid host was found",
    },
  ]);

  rig.setFree();
  expect(await rig.ask(["c"], { ...stubClass, annotations: { "mcm-driver.retry-now": "1" } })).toEqual([
    { type: "Normal", reason: "HoldEnded", message: "The hold has ended after 30m: a create has succeeded." },
  ]);
  expect(await rig.ask(["a", "b"])).toEqual([]);
});

it("tells of an end when the last waiting Machine is deleted, and of a new hold at the next refusal", async () => {
  const rig = start();
  rig.setFull();
  await rig.ask(["a"]);
  rig.clock.advance(MINUTE);
  await rig.driver.deleteMachine(requestFor(stubClass, { name: "a", uid: "1", providerId: "stub:///1" }));
  expect(await rig.take()).toMatchObject([{ message: "The hold has ended after 1m: no Machine waits any more." }]);
  rig.clock.advance(MINUTE);
  expect(await rig.ask(["b"])).toMatchObject([{ reason: "HoldBegun" }]);
  await rig.wait(29, ["b"]);
  rig.clock.advance(MINUTE);
  expect(await rig.ask(["b"])).toMatchObject([{ message: expect.stringMatching(/^Held for 30m /) }]);
});

it("tells both when a hold has ended and another begun since it was last asked", async () => {
  const rig = start();
  rig.setFull();
  await rig.ask(["a", "b"]);
  rig.clock.advance(30 * MINUTE);
  rig.setFree();
  await rig.driver.createMachine(requestFor(stubClass, "a"));
  rig.setFull();
  expect(await rig.ask(["b"])).toMatchObject([{ reason: "HoldEnded" }, { reason: "HoldBegun" }]);
});

it.each([
  [30 * MINUTE, [30, 60, 90, 120]],
  [SECOND, [1, 2, 4, 8, 16, 26, 36, 46, 56, 66, 76, 86, 96, 106, 116]],
  [360 * MINUTE, [55, 110]],
])("with a period of %i ms, reminds after %j minutes", async (periodMs, minutes) => {
  const rig = start(periodMs);
  rig.setFull();
  await rig.ask(["a"]);
  expect(await rig.wait(120, ["a"])).toEqual(minutes);
});

it.each([
  ["setFull", { reason: "StillHeld", message: expect.stringMatching(/^Held for 3h.*No valid host/) }],
  ["setFree", { reason: "HoldEnded", message: expect.stringMatching(/after 3h.*succeeded/) }],
])("goes on with the story after a restart: %s", async (set, event) => {
  const rig = start();
  rig[set]();
  const creationTime = new Date(rig.clock.now() - 180 * MINUTE);
  const machine = { name: "a", errorCode: "ResourceExhausted", creationTime };
  await rig.driver.getMachineStatus(requestFor(stubClass, machine)).catch(() => {});
  expect(await rig.take()).toEqual([]);
  expect(await rig.ask([machine])).toMatchObject([event]);
});

it("tells one story through a change of the password, and repeats no secret", async () => {
  const rig = start();
  rig.setFull(`refused for ${stubClass.secret.password} with ${stubClass.secret.userData}`);
  const [begun] = await rig.ask(["a", "b"]);
  expect(begun.message).toContain("refused for");
  expect(begun.message).not.toMatch(/horse|abc\.def/);

  const rotated = { ...stubClass, secret: { ...stubClass.secret, password: "battery staple" } };
  for (const name of ["a", "b"]) {
    rig.clock.advance(SECOND);
    expect(await rig.ask([{ name, errorCode: "ResourceExhausted" }], rotated)).toEqual([]);
  }
});

it("stays within the recorder's limits however a hold comes and goes, and tells each end at once", async () => {
  const step = fc.record({ full: fc.boolean(), ms: fc.constantFrom(SECOND, SECOND, 20 * SECOND, MINUTE, 4 * MINUTE) });
  let mostDeferred = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 150, maxLength: 200 }), async (steps) => {
    const rig = start(SECOND);
    let [tokens, serial, deferred, last] = [25, 0, 0, "HoldEnded"];
    for (const { full, ms } of steps) {
      rig.clock.advance(ms);
      tokens = Math.min(25, tokens + ms / (5 * MINUTE));
      if (full) rig.setFull();
      else rig.setFree();
      for (const { reason } of await rig.ask([`m${full ? serial : serial++}`])) {
        expect(--tokens, "the recorder passes it").toBeGreaterThanOrEqual(0);
        expect(reason === "HoldBegun").toBe(last === "HoldEnded");
        last = reason;
      }
      if (!full) expect(last).toBe("HoldEnded");
      else if (last === "HoldEnded") deferred++;
    }
    mostDeferred = Math.max(mostDeferred, deferred);
    rig.setFull();
    const times = await rig.wait(11, [`m${serial}`]);
    expect(times.length > 0 || last !== "HoldEnded", "a hold that lasts is told").toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
  expect(mostDeferred).toBeGreaterThan(0);
});

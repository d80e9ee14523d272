import { expect } from "vitest";
import { MINUTE } from "../../support/clock.js";
import { outcomeOf, TRANSIENT } from "../calls.js";
import type { Case } from "../case.js";
import { gate } from "../gate.js";
import type { Rig } from "../rig.js";

/** Lets the next write reach the cloud, and holds its answer back until `release`. */
function holdNextWrite(rig: Rig): { held: Promise<void>; release(): void } {
  const [held, released] = [gate(), gate()];
  rig.proxy.intercept(async (request, pass) => {
    if (!rig.isWrite(request)) return pass();
    rig.proxy.intercept(undefined);
    const reply = await pass().finally(held.open);
    await released.promise;
    return reply;
  });
  return { held: held.promise, release: released.open };
}

export const orderingCases: Case[] = [
  {
    title: "a delete waits for the same Machine's create, and another Machine waits for neither",
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const name = calls.newName();
      const ended: string[] = [];
      const { held, release } = holdNextWrite(rig);
      const creating = outcomeOf(calls.create(name, { repeat: false })).finally(() => ended.push("create"));
      await Promise.race([held, creating]);
      const deleting = outcomeOf(calls.delete(name)).finally(() => ended.push("delete"));

      await rig.machine().finally(release);
      const [created, deleted] = await Promise.all([creating, deleting]);
      expect(ended).toEqual(["create", "delete"]);
      if (rig.has("blockingCalls")) expect(created).toMatchObject({ code: "OK" });
      expect(deleted).toMatchObject({ code: "OK" });
      expect(await rig.resources(name)).toEqual([]);
    },
  },
  {
    title: "a create that is canceled in the middle of a write leaves nothing to a delete that follows at once",
    async run(rig: Rig): Promise<void> {
      const name = rig.calls.newName();
      const caller = new AbortController();
      const { held, release } = holdNextWrite(rig);
      const creating = outcomeOf(rig.calls.create(name, { signal: caller.signal }));
      await Promise.race([held, creating]);
      caller.abort();
      expect(await creating).toMatchObject({ code: "Canceled" });

      const deleting = rig.calls.delete(name);
      release();
      await deleting;
      await rig.letCloudFinish();
      expect(await rig.resources()).toEqual([]);
    },
  },
  {
    title: "a wait that never ends has a deadline",
    needs: ["stall", "blockingCalls"],
    turnsKnob: true,
    async run(rig: Rig): Promise<void> {
      await rig.stall();
      const began = rig.clock.now();
      const { code } = await outcomeOf(rig.calls.create(rig.calls.newName()));
      expect(TRANSIENT).toContain(code);
      expect(rig.clock.now() - began).toBeLessThan(61 * MINUTE);
    },
  },
  {
    title: "a shutdown ends a wait",
    needs: ["stall", "blockingCalls"],
    turnsKnob: true,
    async run(rig: Rig): Promise<void> {
      await rig.stall();
      const { held, release } = holdNextWrite(rig);
      const creating = outcomeOf(rig.calls.create(rig.calls.newName()));
      await Promise.race([held, creating]).finally(release);
      await rig.clock.sleep(MINUTE / 2);
      await rig.driver.close();
      expect(await creating).toEqual({ code: "Unavailable", message: expect.stringContaining("shutting down") });
      await rig.startDriver();
    },
  },
];

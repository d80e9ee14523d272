import { expect } from "vitest";
import { MINUTE, SECOND } from "../../support/clock.js";
import { outcomeOf, TRANSIENT } from "../calls.js";
import type { Case } from "../case.js";
import { errorPage, keyOf } from "../faults.js";
import type { CloudObject, CloudReply } from "../harness.js";
import { cut } from "../proxy.js";
import type { Rig } from "../rig.js";

/** Each distinct write is lost once. Without a limit, one whose body differs each time would never get through. */
const MAX_LOSSES = 10;

type Loss = (pass: () => Promise<CloudReply>, later: (ms: number) => void) => Promise<CloudReply>;

const LOSSES: Record<string, Loss> = {
  "each write lands, and its connection breaks": (pass) => pass().then(cut),
  "each write lands seconds after a gateway has given up on it": async (_, later) => {
    later(2 * SECOND);
    return errorPage(504);
  },
  "each write is lost on its way": async () => cut(),
};

/** Applies the loss to the first sending of each write of `work`, and waits for those that come late. */
async function losing<T>(rig: Rig, loss: Loss, work: () => Promise<T>): Promise<T> {
  const lost = new Set<string>();
  const late: Promise<unknown>[] = [];
  rig.proxy.intercept((request, pass) => {
    if (!rig.isWrite(request) || lost.has(keyOf(request)) || lost.size === MAX_LOSSES) return pass();
    lost.add(keyOf(request));
    return loss(pass, (ms) => late.push(rig.clock.sleep(ms).then(pass)));
  });
  const result = await work().finally(() => Promise.allSettled(late));
  expect(lost.size).toBeGreaterThan(0);
  return result;
}

export const lostAnswerCases: Case[] = [
  ...Object.entries(LOSSES).map(
    ([fault, loss]): Case => ({
      title: `exactly one machine is created and deleted when ${fault}`,
      async run(rig: Rig): Promise<void> {
        const name = rig.calls.newName();
        const { providerId: providerID } = await losing(rig, loss, () => rig.calls.create(name, { repeat: true }));
        await rig.letCloudFinish();
        await rig.expectMachine(name, providerID);

        await losing(rig, loss, () => rig.calls.delete(name, { providerID, repeat: true }));
        expect(await rig.resources()).toEqual([]);
      },
    }),
  ),
  {
    title: "a machine that cannot be observed for a while is neither deleted nor built again",
    async run(rig: Rig): Promise<void> {
      const { calls, clock } = rig;
      const name = calls.newName();
      const requests = rig.record();
      const lengthMs = rig.backend.kind === "embedded" ? MINUTE : 12 * SECOND;
      let outage: { until: number; existing: CloudObject[] } | undefined;
      rig.proxy.intercept(async (request, pass) => {
        if (rig.backend.classify(request) !== "read") return pass();
        if (!outage && requests("write").length > 0) {
          const existing = await rig.resources(name);
          if (existing.some(rig.isServer)) outage ??= { until: clock.now() + lengthMs, existing };
        }
        return outage && clock.now() < outage.until ? errorPage(503) : pass();
      });

      const { code } = await outcomeOf(calls.create(name));
      expect(["OK", ...TRANSIENT]).toContain(code);
      const { providerId } = await calls.create(name, { repeat: true });
      const { parts } = await rig.expectMachine(name, providerId);
      expect(outage, "no read followed the server's creation").toBeDefined();
      expect(parts.filter(rig.isServer).map(({ id }) => id)).toEqual(
        outage?.existing.filter(rig.isServer).map(({ id }) => id),
      );
    },
  },
  {
    title: "a read is repeated, and not before Retry-After allows",
    async run(rig: Rig): Promise<void> {
      let limited: string | undefined;
      rig.proxy.intercept((request, pass) => {
        if (limited || rig.backend.classify(request) !== "read") return pass();
        limited = keyOf(request);
        return errorPage(429, { "retry-after": "3" });
      });
      expect(await rig.calls.list({ repeat: false })).toEqual([]);

      const [first, second] = rig.proxy.exchanges.filter(({ request }) => keyOf(request) === limited);
      // A timer may fire a little before the wall clock says so.
      expect(Number(second?.time) - Number(first?.time)).toBeGreaterThan(2.9 * SECOND);
    },
  },
];

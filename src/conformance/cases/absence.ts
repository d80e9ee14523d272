import { expect } from "vitest";
import { SECOND } from "../../support/clock.js";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import { errorPage } from "../faults.js";
import type { CloudReply } from "../harness.js";
import { cut } from "../proxy.js";
import type { Rig } from "../rig.js";

const OUTAGES: Record<string, () => CloudReply> = {
  "a proxy's 404": () => errorPage(404),
  "a proxy's 403": () => errorPage(403),
  "a maintenance page with status 200": () => errorPage(200),
  "a dead cloud": cut,
};

/** Lets that many requests through, and answers the rest with a proxy's 404. The result tells whether one was. */
function failAfter(rig: Rig, count: number): () => boolean {
  let seen = 0;
  rig.proxy.intercept((_, pass) => (++seen > count ? errorPage(404) : pass()));
  return () => seen > count;
}

export const absenceCases: Case[] = [
  {
    title: "an answer that is not the cloud's fails status, list and delete",
    async run(rig: Rig): Promise<void> {
      const { name, providerID, parts } = await rig.machine();
      const once = { repeat: false };
      for (const [outage, answer] of Object.entries(OUTAGES)) {
        rig.proxy.intercept(answer);
        const calls: Promise<unknown>[] = [rig.calls.list(once), rig.calls.delete(name, { providerID, ...once })];
        if (rig.has("cloudStatus")) calls.push(rig.calls.status(name, { providerID, ...once }));
        for (const outcome of await Promise.all(calls.map(outcomeOf))) {
          expect(["OK", "NotFound", "ResourceExhausted"], `${outage}: ${outcome.message}`).not.toContain(outcome.code);
        }
      }
      expect(await rig.resources()).toEqual(parts);
    },
  },
  {
    title: "a failed request never leads to a shorter list, to NotFound, or to a delete that succeeds too early",
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const { name, providerID } = await rig.machine();
      const once = { repeat: false };

      for (let count = 0, failed = true; failed; count++) {
        const hasFailed = failAfter(rig, count);
        const listed = await calls.list(once).catch(() => undefined);
        failed = hasFailed();
        if (listed || !failed) expect(listed).toEqual([{ name, providerId: providerID, leftover: false }]);
      }

      for (const known of rig.has("cloudStatus") ? [providerID, ""] : []) {
        for (let count = 0, failed = true; failed; count++) {
          const hasFailed = failAfter(rig, count);
          const { code } = await outcomeOf(calls.status(name, { providerID: known, ...once }));
          failed = hasFailed();
          if (failed) expect(code, `after ${count} requests`).not.toBe("NotFound");
          else expect(code).toBe("OK");
        }
      }

      for (let count = 0, code = ""; code !== "OK"; count++) {
        expect(count, "attempts to delete").toBeLessThan(60);
        failAfter(rig, count);
        ({ code } = await outcomeOf(calls.delete(name, { providerID, ...once })));
        if (code !== "OK") await rig.clock.sleep(SECOND / 2);
      }
      expect(await rig.resources()).toEqual([]);
    },
  },
];

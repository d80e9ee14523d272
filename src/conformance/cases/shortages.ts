import { expect } from "vitest";
import { DEFAULT_PERIOD_MS } from "../../driver/period.js";
import type { Part, Shortage } from "../../kit/parts.js";
import { SECOND } from "../../support/clock.js";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import type { ShortageCause } from "../harness.js";
import { finalClassesOf } from "../output.js";
import { cut } from "../proxy.js";
import type { Rig } from "../rig.js";

/** Asserts that the cloud's refusal arrives as a shortage that Gardener keeps retrying. Returns what was kept. */
async function expectShortage(rig: Rig, name: string): Promise<string[]> {
  const { shortageReason, keptInShortage } = rig.backend;
  const outcome = await outcomeOf(rig.calls.create(name));
  expect(outcome).toEqual({ code: "ResourceExhausted", message: expect.stringMatching(shortageReason) });
  expect(finalClassesOf(outcome), outcome.message).toEqual([]);
  if (keptInShortage.length > 0 && rig.has("hold")) expect(outcome.message).toMatch(/kept|keep/);
  if (rig.has("hold"))
    expect(lastRefusal(rig).shortages).toMatchObject([{ resource: "hosts", scope: expect.stringMatching(/\S/) }]);

  const kept = await rig.resources(name);
  expect(kept.map(({ kind }) => kind).sort()).toEqual(keptInShortage.toSorted());
  return kept.map(({ id }) => id);
}

/** The shortages and the kept parts, as the driver got them from the provider. */
function lastRefusal({ driver }: Rig): { shortages: Shortage[]; kept?: Part[] } {
  return driver.logs.map((line) => JSON.parse(line)).findLast(({ code }) => code === "ResourceExhausted");
}

async function expectHeld(rig: Rig, name: string): Promise<void> {
  const requests = rig.record();
  expect(await outcomeOf(rig.calls.create(name))).toMatchObject({ code: "ResourceExhausted" });
  expect(requests(), "requests during the hold").toEqual([]);
}

/** Leaves the server of a create whose driver died before it heard of the shortage. */
async function strandServer(rig: Rig, name: string): Promise<void> {
  rig.proxy.intercept(async (_, pass) => {
    if (!(await rig.resources(name)).some(rig.isServer)) return pass();
    void rig.driver.kill();
    return cut();
  });
  await outcomeOf(rig.calls.create(name));
  await rig.restart();
  await rig.letCloudFinish();
  expect((await rig.resources(name)).filter(rig.isServer)).toMatchObject([{ finished: false }]);
}

export const shortageCases: Case[] = [
  {
    title: "a shortage is ResourceExhausted, and the machine later starts from what was kept",
    turnsKnob: true,
    async run(rig: Rig): Promise<void> {
      const { calls, clock, harness } = rig;
      const name = calls.newName();
      await harness.setCapacity("full");
      const kept = await expectShortage(rig, name);

      if (rig.has("hold")) {
        const requests = rig.record();
        expect(await outcomeOf(calls.create(name))).toMatchObject({ code: "ResourceExhausted" });
        expect(await outcomeOf(calls.create(calls.newName()))).toMatchObject({ code: "ResourceExhausted" });
        expect(await outcomeOf(calls.status(name))).toMatchObject({ code: "NotFound" });
        expect(requests(), "requests during the hold").toEqual([]);
      }
      clock.advance(DEFAULT_PERIOD_MS);
      expect(await outcomeOf(calls.status(name))).toMatchObject({ code: "NotFound" });
      expect(await expectShortage(rig, name)).toEqual(kept);

      await harness.setCapacity("free");
      clock.advance(DEFAULT_PERIOD_MS);
      await clock.sleep(SECOND);
      const { parts } = await rig.machine(name);
      expect(parts.map(({ id }) => id)).toEqual(expect.arrayContaining(kept));
    },
  },
  {
    title: "what was kept in a shortage is deleted with its Machine",
    turnsKnob: true,
    async run(rig: Rig): Promise<void> {
      const name = rig.calls.newName();
      await rig.harness.setCapacity("full");
      await expectShortage(rig, name);
      await rig.calls.delete(name);
      expect(await rig.resources()).toEqual([]);
    },
  },
  {
    title: "deleting a server that never ran leaves the class on hold, and deleting one that ran allows a retry",
    needs: ["hold"],
    turnsKnob: true,
    async run(rig: Rig): Promise<void> {
      const { calls, harness } = rig;
      const running = await rig.machine();
      const [stranded, refused, waiting] = [calls.newName(), calls.newName(), calls.newName()];
      await harness.setCapacity("full");
      if (rig.has("failedServers")) await strandServer(rig, stranded);
      await Promise.all([expectShortage(rig, refused), expectShortage(rig, waiting)]);

      for (const name of [stranded, refused]) {
        await calls.delete(name, { providerID: (await rig.resources(name)).find(rig.isServer)?.providerID });
        await expectHeld(rig, waiting);
      }
      await harness.setCapacity("free");
      await calls.delete(running.name, { providerID: running.providerID });
      await rig.machine(waiting);
    },
  },
];

export function caseOfShortage({ title, cause, reason, resource, scope, kept }: ShortageCause): Case {
  return {
    title: `a shortage of ${title} is reported with its scope and what was kept, and puts the class on hold`,
    turnsKnob: true,
    async run(rig: Rig): Promise<void> {
      const name = rig.calls.newName();
      await cause(rig.harness, rig.proxy);
      const outcome = await outcomeOf(rig.calls.create(name));
      expect(outcome).toEqual({ code: "ResourceExhausted", message: expect.stringMatching(reason) });

      const reported = lastRefusal(rig);
      expect(reported.shortages.length).toBeGreaterThan(0);
      for (const one of reported.shortages)
        expect(one).toMatchObject({ resource, scope: expect.stringMatching(scope) });
      expect((await rig.resources(name)).map(({ kind }) => kind).sort()).toEqual(kept.toSorted());
      const reportedKinds = (reported.kept ?? []).map(({ kind }) => kind);
      expect(reportedKinds.filter((kind) => rig.backend.parts.includes(kind)).sort()).toEqual(kept.toSorted());

      await expectHeld(rig, name);
      await expectHeld(rig, rig.calls.newName());
    },
  };
}

import { expect } from "vitest";
import { DEFAULT_PERIOD_MS } from "../../../src/driver/period.js";
import { SECOND } from "../../../src/support/clock.js";
import { outcomeOf, TRANSIENT } from "../calls.js";
import type { Case } from "../case.js";
import { errorPage } from "../faults.js";
import { finalClassesOf } from "../output.js";
import { cut } from "../proxy.js";
import type { Rig } from "../rig.js";

/** Asserts that the cloud's refusal arrives as a shortage that Gardener keeps retrying. Returns what was kept. */
async function expectShortage(rig: Rig, name: string) {
  const { shortageReason, keptInShortage } = rig.backend;
  const outcome = await outcomeOf(rig.calls.create(name));
  expect(outcome).toEqual({ code: "ResourceExhausted", message: expect.stringMatching(shortageReason) });
  expect(finalClassesOf(outcome), outcome.message).toEqual([]);
  if (keptInShortage.length > 0 && rig.has("hold")) expect(outcome.message).toMatch(/kept|keep/);

  const kept = await rig.resources(name);
  expect(kept.map(({ kind }) => kind).sort()).toEqual(keptInShortage.toSorted());
  return kept.map(({ id }) => id);
}

export const errorCases: Case[] = [
  {
    title: "a shortage is ResourceExhausted, and the machine later starts from what was kept",
    turnsKnob: true,
    async run(rig) {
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
    title: "what a shortage kept goes with its Machine",
    turnsKnob: true,
    async run(rig) {
      const name = rig.calls.newName();
      await rig.harness.setCapacity("full");
      await expectShortage(rig, name);
      await rig.calls.delete(name);
      expect(await rig.resources()).toEqual([]);
    },
  },
  {
    title: "a refusal gives the cloud's reason without the user data that it echoes, and is not retried every 5 s",
    async run(rig) {
      const { userData = "" } = rig.harness.machineClass.secret;
      const echo = `${Buffer.from(userData).toString("base64")} ${JSON.stringify(userData)}`;
      const reason = `the moon] is in the [wrong house. ${echo}`;
      const requestID = "req-5f1c0de0-7a57-4c0f-8e11-0123456789ab";
      rig.proxy.intercept((request, pass) =>
        rig.isWrite(request) ? rig.backend.refusal(request, reason, requestID) : pass(),
      );

      const { code, message } = await outcomeOf(rig.calls.create(rig.calls.newName(), { repeat: false }));
      expect(["OK", "NotFound", "ResourceExhausted", ...TRANSIENT], message).not.toContain(code);
      expect(message).toMatch(/the moon.? is in the .?wrong house/);
      if (rig.has("requestIDs")) expect(message).toContain(requestID);
    },
  },
  {
    title: "a passing fault has a code that is retried soon, and words that Gardener does not take as final",
    async run(rig) {
      await rig.calls.list();
      for (const answer of [cut, () => errorPage(503), () => errorPage(429)]) {
        rig.proxy.intercept(answer);
        const outcome = await outcomeOf(rig.calls.list({ repeat: false }));
        expect(TRANSIENT, outcome.message).toContain(outcome.code);
        expect(finalClassesOf(outcome), outcome.message).toEqual([]);
      }
    },
  },
  {
    title: "rejected credentials are Unauthenticated in every call, in words that Gardener knows",
    needs: ["wrongCredentials"],
    async run(rig) {
      const { calls } = rig;
      const name = calls.newName();
      const wrong = { machineClass: rig.member("wrongCredentials") };
      // A login with the right credentials must not serve the wrong ones.
      await calls.list();
      for (const call of [() => calls.create(name, wrong), () => calls.list(wrong), () => calls.delete(name, wrong)]) {
        const outcome = await outcomeOf(call());
        expect(outcome).toMatchObject({ code: "Unauthenticated" });
        expect(finalClassesOf(outcome), outcome.message).toContainEqual(expect.stringMatching(/^unauth/));
      }
      calls.attempted.clear();
    },
  },
];

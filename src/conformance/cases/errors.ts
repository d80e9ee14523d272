import { expect } from "vitest";
import { outcomeOf, TRANSIENT } from "../calls.js";
import type { Case } from "../case.js";
import { errorPage } from "../faults.js";
import { finalClassesOf } from "../output.js";
import { cut } from "../proxy.js";
import type { Rig } from "../rig.js";

export const errorCases: Case[] = [
  {
    title: "a rejected write gives the cloud's reason without any user data, with a code that MCM retries slowly",
    async run(rig: Rig): Promise<void> {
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
    title: "a temporary failure has a code that MCM retries soon, and words that Gardener does not take as final",
    async run(rig: Rig): Promise<void> {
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
    title: "a Secret that is missing is named as missing, with a code that is retried soon",
    needs: ["wrongCredentials"],
    async run({ calls, harness }: Rig): Promise<void> {
      const name = calls.newName();
      const { userData = "" } = harness.machineClass.secret;
      const secrets: Record<string, string>[] = [{}, { userData }];
      for (const secret of secrets) {
        const bare = { machineClass: { ...harness.machineClass, secret } };
        for (const call of [() => calls.create(name, bare), () => calls.list(bare), () => calls.delete(name, bare)]) {
          const outcome = await outcomeOf(call());
          expect(outcome).toEqual({ code: "Unavailable", message: expect.stringContaining("Secret is missing") });
          expect(finalClassesOf(outcome), outcome.message).toEqual([]);
        }
      }
      calls.attempted.clear();
    },
  },
  {
    title: "rejected credentials are Unauthenticated in every call, in words that Gardener knows",
    needs: ["wrongCredentials"],
    async run(rig: Rig): Promise<void> {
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

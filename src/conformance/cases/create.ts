import { expect } from "vitest";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import { afterEachKill } from "../faults.js";
import type { Rig } from "../rig.js";

export const createCases: Case[] = [
  {
    title: "after a crash at any write, a create resumes and ends with one of each resource",
    run: (rig) =>
      afterEachKill(rig, async (name, moment) => {
        const { providerId } = await rig.calls.create(name);
        await rig.letCloudFinish();
        await rig.expectMachine(name, providerId, moment);
      }),
  },
  {
    title: "concurrent and repeated calls give one machine, even with new user data or a new driver",
    async run(rig: Rig): Promise<void> {
      const { calls, harness } = rig;
      const name = calls.newName();
      const [first, ...others] = await Promise.all([calls.create(name), calls.create(name), calls.create(name)]);
      expect(first.nodeName).toBe(name);
      expect(others.map(({ providerId }) => providerId)).toEqual([first.providerId, first.providerId]);
      const { parts } = await rig.expectMachine(name, first.providerId);
      const made = async (): Promise<string[] | null> =>
        (await rig.driver.api.metrics()).match(/(?<=^mcm_driver_resources_made_total\S+ )[1-9].*/gm);
      expect(new Set(await made())).toEqual(new Set(["1"]));

      await rig.restart();
      // The controller renews the bootstrap token between attempts.
      const secret = { ...harness.machineClass.secret, userData: `${harness.machineClass.secret.userData}\n` };
      const again = await calls.create(name, { machineClass: { ...harness.machineClass, secret } });
      expect(again).toMatchObject({ providerId: first.providerId, nodeName: name });
      expect((await rig.resources()).map(({ id }) => id)).toEqual(parts.map(({ id }) => id));
      expect(await made()).toBeNull();
      await rig.expectMachine(name, first.providerId);
    },
  },
  {
    title: "a name that the cloud does not have is reported before anything is made",
    needs: ["unresolvable"],
    async run(rig: Rig): Promise<void> {
      expect(rig.member("unresolvable")).not.toEqual([]);
      for (const { machineClass, absentName, code } of rig.member("unresolvable")) {
        const outcome = await outcomeOf(rig.calls.create(rig.calls.newName(), { machineClass }));
        expect(outcome).toEqual({ code, message: expect.stringContaining(absentName) });
        const taken = rig.proxy.exchanges.filter(
          ({ request, cloudStatus = 0 }) => rig.isWrite(request) && cloudStatus < 400,
        );
        expect(
          taken.map(({ request }) => request.url.pathname),
          absentName,
        ).toEqual([]);
        expect(await rig.resources(), absentName).toEqual([]);
      }
    },
  },
  {
    title: "an invalid providerSpec or name is refused without a request",
    async run(rig: Rig): Promise<void> {
      const { calls, harness } = rig;
      const requests = rig.record();
      const machineClass = { ...harness.machineClass, providerSpec: harness.invalidSpec };
      expect(await outcomeOf(calls.create(calls.newName(), { machineClass }))).toEqual({
        code: "InvalidArgument",
        message: expect.stringContaining("providerSpec"),
      });
      expect(await outcomeOf(calls.create("Not/A Name", { orphan: true }))).toEqual({
        code: "InvalidArgument",
        message: expect.stringContaining("machine.name"),
      });
      expect(requests()).toEqual([]);
      calls.attempted.clear();
    },
  },
];

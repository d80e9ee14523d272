import { expect } from "vitest";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import { afterEachKill } from "../faults.js";
import type { Rig } from "../rig.js";

export const statusCases: Case[] = [
  {
    title: "after a crash at any write, status is NotFound unless the machine is ready, and a delete leaves nothing",
    run: (rig) =>
      afterEachKill(rig, async (name, moment) => {
        const { code } = await outcomeOf(rig.calls.status(name));
        const finished = (await rig.resources(name)).some((resource) => resource.finished);
        expect(finished ? ["OK", "NotFound"] : ["NotFound"], moment).toContain(code);

        await rig.calls.delete(name);
        await rig.letCloudFinish();
        expect(await rig.resources(name), moment).toEqual([]);
      }),
  },
  {
    title: "the controller's own sequence of calls takes a machine up and down",
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const name = calls.newName();
      expect(await outcomeOf(calls.status(name))).toMatchObject({ code: "NotFound" });
      const { providerID, parts } = await rig.machine(name);

      const requests = rig.record();
      const known = { providerId: providerID, nodeName: name };
      expect(await calls.initialize(name, { providerID })).toMatchObject(known);
      expect(await calls.status(name, { providerID })).toMatchObject(known);
      if (rig.has("cloudStatus")) expect(await calls.status(name)).toMatchObject(known);
      expect(await calls.list()).toEqual([{ name, providerId: providerID, leftover: false }]);
      expect(requests("write")).toEqual([]);
      expect(await rig.resources()).toEqual(parts);

      await calls.delete(name, { providerID });
      expect(await rig.resources()).toEqual([]);
      expect(await calls.list()).toEqual([]);
      expect(await outcomeOf(calls.status(name))).toMatchObject({ code: "NotFound" });
    },
  },
  {
    title: "a machine that is still being built is NotFound, also to a new driver",
    needs: ["stall"],
    turnsKnob: true,
    async run(rig: Rig): Promise<void> {
      const name = rig.calls.newName();
      await rig.stall();
      expect(await outcomeOf(rig.calls.create(name, { repeat: false }))).not.toMatchObject({ code: "OK" });
      expect(await outcomeOf(rig.calls.status(name))).toMatchObject({ code: "NotFound" });
      await rig.restart();
      expect(await outcomeOf(rig.calls.status(name))).toMatchObject({ code: "NotFound" });
    },
  },
];

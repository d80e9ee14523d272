import { expect } from "vitest";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import type { Rig } from "../rig.js";

export const deleteCases: Case[] = [
  {
    title: "it needs no provider ID, and succeeds again when repeated or when there never was a machine",
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const { name, providerID } = await rig.machine();
      await calls.delete(name);
      expect(await rig.resources()).toEqual([]);

      const ends = [calls.delete(name), calls.delete(name, { providerID }), calls.delete(calls.newName())];
      for (const outcome of await Promise.all(ends.map(outcomeOf))) expect(outcome).toMatchObject({ code: "OK" });
    },
  },
  {
    title: "status, list and delete need neither a valid providerSpec nor user data nor what the class names",
    async run(rig: Rig): Promise<void> {
      const { calls, harness } = rig;
      const { name, providerID } = await rig.machine();
      const { userData: _, ...secret } = harness.machineClass.secret;
      const invalid = { ...harness.machineClass, providerSpec: harness.invalidSpec, secret };
      const outdated = (harness.unresolvable ?? []).map(({ machineClass }) => machineClass);

      for (const machineClass of [...outdated, invalid]) {
        expect(await calls.status(name, { machineClass, providerID })).toMatchObject({ providerId: providerID });
        expect(await calls.list({ machineClass })).toEqual([{ name, providerId: providerID, leftover: false }]);
      }
      await calls.delete(name, { machineClass: invalid, providerID });
      expect(await rig.resources()).toEqual([]);
      for (const machineClass of outdated) await calls.delete(name, { machineClass, providerID });
    },
  },
  {
    title: "when the server was removed behind the driver's back, status says so and a delete removes the rest",
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const { name, providerID, server } = await rig.machine();
      await rig.harness.removeServer(server);
      if (rig.has("cloudStatus")) {
        expect(await outcomeOf(calls.status(name, { providerID }))).toMatchObject({ code: "NotFound" });
      }
      await calls.delete(name, { providerID });
      expect(await rig.resources()).toEqual([]);
    },
  },
  {
    title: "a preview writes nothing and names what a delete then reports as gone, and a second delete finds nothing",
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const { name, parts } = await rig.machine();
      const writes = rig.record();
      const { report } = await calls.preview(name, { orphan: true });
      expect(writes("write")).toEqual([]);
      expect(await rig.resources()).toEqual(parts);
      expect(report?.parts.length).toBeGreaterThan(0);
      expect(report?.parts.filter(({ stays }) => stays)).toEqual([]);

      // Where a delete takes several calls, the last one finds that the earlier ones' work is done.
      const deleted = await calls.delete(name, { orphan: true });
      if (rig.has("blockingCalls")) expect(deleted).toEqual({ report });
      for (const call of [calls.preview, calls.delete]) {
        expect(await call.call(calls, name, { orphan: true })).toEqual({ report: { parts: [], warnings: [] } });
      }
    },
  },
  {
    title: "it fails while the cloud refuses to delete",
    async run(rig: Rig): Promise<void> {
      const { name, providerID, server } = await rig.machine();
      rig.proxy.intercept((request, pass) =>
        rig.isWrite(request) ? rig.backend.refusal(request, "the moon is in the wrong house", "req-moon") : pass(),
      );
      expect(await outcomeOf(rig.calls.delete(name, { providerID, repeat: false }))).not.toMatchObject({ code: "OK" });
      expect(await rig.resources()).toContainEqual(server);
    },
  },
];

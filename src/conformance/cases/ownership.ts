import { expect } from "vitest";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import { afterEachKill } from "../faults.js";
import type { Rig } from "../rig.js";

export const ownershipCases: Case[] = [
  {
    title: "after a crash at any write, the orphan collector removes what was made, or the list reports a disk",
    run: (rig) =>
      afterEachKill(rig, async (name, moment) => {
        await rig.letCloudFinish();
        await rig.calls.sweep();
        const left = await rig.resources(name);
        const reported = left.map(({ kind, id }) => expect.stringContaining(`${kind} ${id}`));
        expect(await rig.calls.unproven(), moment).toEqual(reported);
        // The next round's list must be empty again.
        if (left.length > 0) await rig.calls.delete(name, { orphan: true });
        expect(await rig.resources(name), moment).toEqual([]);
      }),
  },
  {
    title: "somebody else's server of the same name is not reported, adopted, changed or deleted",
    needs: ["plantStranger"],
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const name = calls.newName();
      await rig.member("plantStranger")(name);
      const planted = await rig.resources();
      rig.spare(planted);
      const stranger = planted.find(rig.isServer);
      expect(stranger).toBeDefined();

      expect(await outcomeOf(calls.status(name))).toMatchObject({ code: "NotFound" });
      expect(await calls.list()).toEqual([]);
      // These may succeed or refuse.
      await outcomeOf(calls.delete(name));
      await outcomeOf(calls.delete(name, { providerID: stranger?.providerID }));
      expect(await rig.resources()).toEqual(planted);

      // So may this, since some clouds allow a name only once.
      const created = await calls.create(name).catch(() => undefined);
      if (created) await rig.expectMachine(name, created.providerId);
      const deleted = await outcomeOf(calls.delete(name, { providerID: created?.providerId }));
      if (created) expect(deleted).toMatchObject({ code: "OK" });
      expect(await rig.resources()).toEqual(planted);
      calls.attempted.clear();
    },
  },
  {
    title: "another cluster's machine of the same name stays apart",
    needs: ["otherCluster"],
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const other = { machineClass: rig.member("otherCluster") };
      const name = calls.newName();
      const theirs = await calls.create(name, other);
      const theirParts = await rig.resources();
      expect(await outcomeOf(calls.status(name))).toMatchObject({ code: "NotFound" });

      const ours = await calls.create(name);
      expect(ours.providerId).not.toBe(theirs.providerId);
      expect(await rig.resources()).toHaveLength(2 * rig.backend.parts.length);
      expect(await calls.list()).toEqual([{ name, providerId: ours.providerId, leftover: false }]);
      expect(await calls.list(other)).toEqual([{ name, providerId: theirs.providerId, leftover: false }]);

      await calls.delete(name);
      await outcomeOf(calls.delete(name, { providerID: theirs.providerId, orphan: true }));
      expect(await rig.resources()).toEqual(theirParts);
    },
  },
  {
    title: "a name is compared whole, and never as a pattern",
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const short = calls.newName();
      const { name, parts } = await rig.machine(`${short}-10`);
      for (const similar of [short, `${short}-1`, `${short}.10`, name.slice(1)]) {
        expect(await outcomeOf(calls.status(similar)), similar).not.toMatchObject({ code: "OK" });
        await outcomeOf(calls.delete(similar));
      }
      expect(await rig.resources()).toEqual(parts);
    },
  },
  {
    title: "an attached persistent volume survives its machine, and is no leftover",
    needs: ["attachPersistentVolume"],
    async run(rig: Rig): Promise<void> {
      const { name, providerID, server } = await rig.machine();
      const id = await rig.member("attachPersistentVolume")(server);
      rig.spare([{ id }]);
      await rig.calls.delete(name, { providerID });
      await rig.letCloudFinish();
      expect(await rig.calls.list()).toEqual([]);
      expect(await rig.resources()).toMatchObject([{ id }]);
    },
  },
];

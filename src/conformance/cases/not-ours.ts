/** Resources that have the right ownership tags, and still must not be deleted. */
import { expect } from "vitest";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import type { TestClass } from "../harness.js";
import type { Rig, RunningMachine } from "../rig.js";

/** A class that must neither see nor touch the good class's machine. */
async function expectOutsider(rig: Rig, machineClass: TestClass): Promise<void> {
  const { calls } = rig;
  const { name, providerID, parts } = await rig.machine();
  const writes = rig.record();

  expect(await calls.list({ machineClass })).toEqual([]);
  expect(await outcomeOf(calls.status(name, { machineClass }))).toMatchObject({ code: "NotFound" });
  await calls.delete(name, { machineClass, orphan: true });
  // It may succeed or refuse.
  await outcomeOf(calls.delete(name, { machineClass, providerID, orphan: true }));
  expect(writes("write")).toEqual([]);
  expect(await rig.resources()).toEqual(parts);
}

/** Whatever exists now may stay, and does not count as a leak when the case ends. */
async function spareAll(rig: Rig): Promise<void> {
  rig.spare(await rig.resources());
  rig.calls.attempted.clear();
}

export async function expectForeignDiskSpared(rig: Rig, { name, providerID, server }: RunningMachine): Promise<void> {
  const id = await rig.member("attachForeignDisk")(server);
  const before = await rig.resources();
  const { code } = await outcomeOf(rig.calls.delete(name, { providerID }));
  await rig.letCloudFinish();
  expect(["OK", "FailedPrecondition"]).toContain(code);
  expect(await rig.resources()).toEqual(code === "OK" ? [expect.objectContaining({ id })] : before);
  await spareAll(rig);
}

export const notOursCases: Case[] = [
  {
    title: "credentials that can see other projects or regions list and delete nothing there",
    needs: ["otherPlace"],
    run: (rig) => expectOutsider(rig, rig.member("otherPlace")),
  },
  {
    title: "a class with the same tags in another namespace lists and deletes nothing of ours",
    needs: ["otherCluster"],
    run: (rig) => expectOutsider(rig, { ...rig.harness.machineClass, namespace: rig.member("otherCluster").namespace }),
  },
  {
    title: "a provider ID that cannot be read is rejected, and the Machine's name is not used instead",
    async run(rig: Rig): Promise<void> {
      const { name, providerID: good, parts } = await rig.machine();
      const scheme = good.slice(0, good.indexOf("//") + 2);
      for (const providerID of [name, scheme, `${good} `, `${good}?`, good.replace(":", "")]) {
        for (const orphan of [false, true]) {
          const outcome = await outcomeOf(rig.calls.delete(name, { providerID, orphan }));
          expect(outcome, providerID).toMatchObject({ code: "InvalidArgument" });
        }
      }
      expect(await rig.resources()).toEqual(parts);
    },
  },
  {
    title: "a machine that somebody has renamed is not listed, not deleted, and not reported as absent",
    needs: ["rename"],
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const { name, providerID, server } = await rig.machine();
      const kept = `${name}-kept`;
      await rig.member("rename")(server, kept);
      const before = await rig.resources();

      expect(await calls.list()).toEqual([]);
      for (const one of [name, kept]) await calls.delete(one, { orphan: true });
      await outcomeOf(calls.delete(kept, { providerID, orphan: true }));
      expect(await outcomeOf(calls.status(name, { providerID }))).toMatchObject({ code: "FailedPrecondition" });
      expect(await outcomeOf(calls.delete(name, { providerID }))).toMatchObject({ code: "FailedPrecondition" });
      expect(await rig.resources()).toEqual(before);
      await spareAll(rig);
    },
  },
  {
    title: "a copy of a machine is not listed, and outlives the machine however often that is deleted",
    needs: ["plantCopy"],
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const { name, providerID, server, parts } = await rig.machine();
      await rig.member("plantCopy")(server, `${name}-copy`);
      await rig.letCloudFinish();
      const copy = (await rig.resources()).filter(({ id }) => parts.every((part) => part.id !== id));
      expect(copy.filter(rig.isServer)).toHaveLength(1);

      expect(await calls.list()).toEqual([{ name, providerId: providerID, leftover: false }]);
      for (const options of [{ providerID }, { providerID }, {}]) await calls.delete(name, options);
      await calls.delete(`${name}-copy`, { orphan: true });
      expect(await calls.list()).toEqual([]);
      expect(await rig.resources()).toEqual(copy);
      await spareAll(rig);
    },
  },
  {
    title: "a disk that somebody else attached survives, even if the delete must fail for that",
    needs: ["attachForeignDisk"],
    run: async (rig) => expectForeignDiskSpared(rig, await rig.machine()),
  },
];

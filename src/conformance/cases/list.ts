import { expect } from "vitest";
import type { Case } from "../case.js";
import { killAfterWrite } from "../faults.js";
import type { Rig } from "../rig.js";

/** Cuts creates off ever later, until one leaves resources without a server. Returns the list's entry for them. */
async function leaveSomething(rig: Rig): Promise<{ name: string; providerID: string | undefined }> {
  for (let nth = 1; ; nth++) {
    const name = rig.calls.newName();
    expect(await killAfterWrite(rig, name, nth), "no create that is cut off leaves a leftover").toBeDefined();
    await rig.letCloudFinish();
    const resources = await rig.resources(name);
    if (resources.length === 0 || resources.some(rig.isServer)) continue;
    const entries = (await rig.calls.list()).filter((entry) => entry.name === name);
    expect(entries).toEqual([{ name, providerId: expect.stringMatching(/./), leftover: true }]);
    return { name, providerID: entries[0]?.providerId };
  }
}

export const listCases: Case[] = [
  {
    title: "a leftover's entry, deleted after the machine was finished, removes nothing",
    needs: ["leftovers"],
    async run(rig: Rig): Promise<void> {
      const { name, providerID } = await leaveSomething(rig);
      const machine = await rig.machine(name);
      expect(providerID).not.toBe(machine.providerID);

      await rig.calls.delete(name, { providerID, orphan: true });
      await rig.letCloudFinish();
      expect(await rig.resources(name)).toEqual(machine.parts);
    },
  },
  {
    title: "of two machines with one name both are listed, and deleting one leaves the other whole",
    needs: ["plantDuplicate"],
    async run(rig: Rig): Promise<void> {
      const { calls } = rig;
      const { name, providerID, server, parts } = await rig.machine();
      await rig.member("plantDuplicate")(server);
      await rig.letCloudFinish();
      const twin = (await rig.resources()).find((one) => rig.isServer(one) && one.id !== server.id);
      const listed = (await calls.list()).map(({ providerId }) => providerId);
      expect(listed.sort()).toEqual([providerID, twin?.providerID].sort());

      // The second time the ID is stale, as it can be from the orphan collector.
      for (const round of ["first delete", "second delete"]) {
        await calls.delete(name, { providerID: twin?.providerID, orphan: true });
        expect(await rig.resources(), round).toEqual(parts);
      }
    },
  },
];

import { expect } from "vitest";
import { MINUTE } from "../../support/clock.js";
import { auditOn } from "../audit.js";
import { outcomeOf } from "../calls.js";
import type { Case } from "../case.js";
import type { Rig } from "../rig.js";

async function refuse({ harness, clock, calls }: Rig, names: string[]): Promise<void> {
  await harness.setCapacity("full");
  for (const name of names) {
    clock.advance(10 * MINUTE);
    expect(await outcomeOf(calls.create(name))).toMatchObject({ code: "ResourceExhausted" });
  }
}

export const auditCases: Case[] = [
  {
    title: "an audit only reads, and predicts what the orphan collector removes",
    async run(rig: Rig): Promise<void> {
      const { calls, harness } = rig;
      const [running, orphan, gone, lost] = await Promise.all([
        rig.machine(),
        rig.machine(),
        rig.machine(),
        rig.machine(),
      ]);
      await Promise.all([gone, lost].map(({ server }) => harness.removeServer(server)));
      const waiting = calls.newName();
      // On a shared cloud, a shortage would make the case run alone.
      if (rig.backend.kind === "embedded") await refuse(rig, [waiting, calls.newName()]);
      await rig.letCloudFinish();
      const machines = [
        ...[running, lost].map(({ name, providerID }) => ({ name, providerID })),
        { name: waiting, providerID: "", phase: "CrashLoopBackOff" },
      ];
      const before = await rig.resources();

      const twin = { ...harness.machineClass, name: "pool-b" };
      const survey = await auditOn(rig, { machines, classes: [harness.machineClass, twin] });
      expect(survey.failures).toEqual([]);
      expect(survey.lost.map(({ machine, verdict }) => [machine.name, verdict])).toEqual(
        rig.has("cloudStatus") ? [[lost.name, "no-server"]] : [],
      );
      const claimed = survey.parts.filter(({ machine }) => [running.name, waiting].includes(machine));
      expect(claimed.filter(({ finding, remove }) => finding || remove)).toEqual([]);

      const unclaimed = (await calls.list()).filter(
        ({ name, providerId }) => name !== waiting && machines.every((one) => one.providerID !== providerId),
      );
      await Promise.all(
        unclaimed.map(({ name, providerId }) => calls.delete(name, { providerID: providerId, orphan: true })),
      );
      await rig.letCloudFinish();
      const left = (await rig.resources()).map(({ id }) => id);
      const removed = before.filter(({ id }) => !left.includes(id));
      expect(removed).toEqual(expect.arrayContaining(orphan.parts));

      // Compare by Machine name and kind, as a harness has its own IDs. One kind may be known to the harness alone.
      const kinds = rig.backend.parts.filter((kind) => survey.parts.some((part) => part.kind === kind));
      const labels = (all: { machine: string; kind: string }[]): string[] =>
        all.flatMap(({ machine, kind }) => (kinds.includes(kind) ? `${machine} ${kind}` : [])).sort();
      expect(kinds.length).toBeGreaterThanOrEqual(Math.max(rig.backend.parts.length - 1, 1));
      expect(labels(survey.parts.filter(({ verdict }) => verdict === "swept"))).toEqual(labels(removed));
      expect(labels(survey.parts)).toEqual(labels(before));
    },
  },
];

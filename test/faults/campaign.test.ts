import { describe, expect, it, onTestFinished } from "vitest";
import { backends } from "./backends.js";
import { replay, runCampaign } from "./campaign.js";
import { runSchedule } from "./run.js";
import { FAULT_KINDS, type Schedule } from "./schedule.js";
import { openWire } from "./wire.js";

const runs = Number(process.env.FAULTS_RUNS ?? 100);
const seed = Number(process.env.FAULTS_SEED ?? 1);
const replayed = process.env.FAULTS_REPLAY;
/** A shorter campaign can miss a rare event by chance. */
const ENOUGH_RUNS = 100;
/** What only some clouds allow. */
const OWN_AIMS = {
  openstack: ["person: boot", "person: rename", "left for want of proof", "release"],
  proxmox: ["person: boot", "release"],
  "proxmox-equipped": ["person: boot", "release", "static addresses"],
  stackit: [],
};

describe.each(Object.entries(backends))("%s", (name, backend) => {
  if (replayed) {
    it("keeps every invariant in the replayed schedule", async () => {
      const { lines, violations } = await replay(backend, JSON.parse(replayed));
      console.log(lines.join("\n"));
      expect(violations).toEqual([]);
    });
    return;
  }

  it("replays a schedule as it ran within a campaign", async () => {
    const schedule: Schedule = { steps: [{ do: "add", name: "m-1", in: "a" }] };
    const wire = await openWire();
    onTestFinished(wire.close);
    await runSchedule(backend, wire, schedule);
    const later = await runSchedule(backend, wire, schedule);
    // Queries hold the cluster's name, which is new in each run.
    const timeline = ({ lines }) => lines.map((line) => line.replace(/\?\S*/, ""));
    expect(timeline(await replay(backend, schedule))).toEqual(timeline(later));
  });

  it(`keeps every invariant in ${runs} schedules of seed ${seed}`, { timeout: 600_000 + runs * 2000 }, async () => {
    const began = process.cpuUsage();
    const { schedules, counts, failure } = await runCampaign(backend, { runs, seed });
    if (failure) {
      const command = `FAULTS_REPLAY='${JSON.stringify(failure.schedule)}' npm run test:faults -- campaign -t ${name}`;
      expect.fail(`${failure.journal.violations.join("\n")}\n\nTo see every call and request:\n${command}`);
    }
    if (process.env.FAULTS_RUNS) {
      const { user, system } = process.cpuUsage(began);
      console.log({ name, seed, schedules, cpuSeconds: Math.round((user + system) / 1e6), counts });
    }

    // A campaign whose faults never strike would pass too.
    const aims = [
      ...FAULT_KINDS.map((kind) => `fault ${kind}`),
      "late write",
      "shortage",
      "second class",
      "restart during a hold",
      "machines deleted",
      "machines abandoned",
      "apart by namespace",
      "apart by place",
      "person: stop",
      "person: detach",
      ...OWN_AIMS[name],
    ];
    if (runs >= ENOUGH_RUNS) expect(Object.keys(counts)).toEqual(expect.arrayContaining(aims));
  });
});

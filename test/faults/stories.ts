/**
 * Scripted runs on simulated time, with Gardener's settings and no faults: the model of MCM, the real driver, and the
 * OpenStack simulator. Each story returns what it has counted or seen.
 */

import { requestFor } from "../../src/conformance/requests.js";
import { MINUTE, SECOND } from "../../src/support/clock.js";
import { openstackBackend } from "../conformance/openstack-harness.js";
import { Controller } from "./controller.js";
import { Judge } from "./judge.js";
import { autoscale, Pool } from "./pools.js";
import { Sidecar } from "./sidecar.js";
import { directWire, type Wire } from "./wire.js";
import { inWorld, type World } from "./world.js";

const SHORTAGE_MS = 120 * MINUTE;
const FIRST_WAVE_MS = 5 * MINUTE;
const GIVE_UP_MS = 90 * MINUTE;

export interface Setting {
  periodMs: number;
  maxWaitMs?: number;
  /** Where in the period after the 2 hours capacity returns, from 0 to 1. */
  moment?: number;
  /** Default 2. Each has a pool. */
  classes?: number;
}

interface Stage extends World {
  sidecar: Sidecar;
  client: Wire["client"];
  pools: Pool[];
  /** When the cloud accepted each such request, counted from the story's start. */
  accepted(method: "POST" | "DELETE", collection: string): number[];
  /** Gives capacity back after the shortage. Returns when. */
  endShortage(): Promise<number>;
  until(isDone: () => boolean): Promise<number>;
}

/** Reading the whole cloud after each write would take minutes for a large pool, and no story has a fault. */
class LenientJudge extends Judge {
  override look = async () => [];
  override finished = async () => {};
}

async function tell<T>(
  { periodMs, maxWaitMs = 24 * 60 * MINUTE, moment = 0, classes: count = 2 }: Setting,
  story: (stage: Stage) => Promise<T>,
): Promise<T> {
  let figures: T;
  const { violations } = await inWorld(openstackBackend, Math.round(moment * 1000), LenientJudge, async (world) => {
    const { clock, harness } = world;
    const began = clock.now();
    const sidecar = new Sidecar(world, "a", { periodMs, logLevel: "warn" });
    const wire = directWire((method, request) => clock.runningFor(sidecar.handle(method, request)));
    const classes = [..."abcdefghij".slice(0, count)].map((name) => ({
      ...harness.machineClass,
      name: `pool-${name}`,
    }));
    const settings = { creationTimeoutMs: 20 * MINUTE, maxWaitMs, deleteStepMs: 5 * SECOND };
    const controller = new Controller(world, wire, sidecar, "a", classes, settings);
    await harness.setCapacity("full");
    figures = await story({
      ...world,
      sidecar,
      client: wire.client,
      pools: classes.map((one) => new Pool(controller, one)),
      accepted: (verb, collection) =>
        harness.simulator.requests
          .filter(({ method, status }) => method === verb && status < 300)
          .filter(({ path }) => path.split("/").at(verb === "POST" ? -1 : -2) === collection)
          .map(({ time }) => time - began),
      async endShortage() {
        await clock.sleep(began + SHORTAGE_MS + moment * periodMs - clock.now());
        await harness.setCapacity("free");
        return clock.now() - began;
      },
      async until(isDone) {
        const deadline = clock.now() + GIVE_UP_MS;
        while (!isDone() && clock.now() < deadline) await clock.sleep(SECOND);
        return clock.now() - began;
      },
    });
    await sidecar.stop();
  });
  if (violations.length > 0) throw new Error(violations.join("\n"));
  return figures;
}

/** A pool of a fixed size waits for 2 hours, perhaps through a restart of the driver, and comes up. */
export function fixedPool(setting: Setting & { machines: number; restart?: boolean }) {
  const { periodMs, machines, restart, moment = 0 } = setting;
  return tell(setting, async ({ clock, sidecar, pools: [pool], accepted, endShortage, until }) => {
    pool.grow(machines);
    const restartAt = restart ? (30 + 40 * moment) * MINUTE : Number.POSITIVE_INFINITY;
    if (restart) await clock.sleep(restartAt).then(() => sidecar.restart());
    const returnedAt = await endShortage();
    const recoveredAt = await until(() => pool.allRun);
    // A replaced Machine may still be on its way out.
    await clock.sleep(MINUTE);

    const all = accepted("POST", "servers").filter((time) => time > FIRST_WAVE_MS && time < returnedAt);
    const ofRestart = all.find((time) => time > restartAt && time < restartAt + MINUTE);
    const attempts = all.filter((time) => time !== ofRestart);
    const inPeriodFrom = (start: number) => attempts.filter((time) => time >= start && time < start + periodMs).length;
    return {
      volumesMade: accepted("POST", "volumes").length,
      volumesDeleted: accepted("DELETE", "volumes").length,
      replaced: pool.replaced,
      attempts: attempts.length,
      mostAttemptsInPeriod: Math.max(...attempts.map(inPeriodFrom)),
      recoveryMinutes: (recoveredAt - returnedAt) / MINUTE,
    };
  });
}

/** Ten pools of 100 Machines wait for 2 hours, and come up. Gives the Events of each class. */
export function fleet(periodMs: number) {
  return tell({ periodMs, classes: 10 }, async ({ sidecar, pools, endShortage, until }) => {
    for (const pool of pools) pool.grow(100);
    await endShortage();
    const ended = () => sidecar.events.filter(({ reason }) => reason === "HoldEnded");
    await until(() => ended().length === pools.length);
    return ended().map(({ className }) => sidecar.events.filter((event) => event.className === className));
  });
}

/** The autoscaler wants 5 Machines. */
export function autoscaledPool(setting: Setting) {
  return tell(setting, async (stage) => {
    const began = stage.clock.now();
    const [tries, returnedAt] = await Promise.all([autoscale(stage, stage.pools[0], 5), stage.endShortage()]);
    const starts = tries.map(({ orderedAt }) => orderedAt - began);
    const volumes = stage.accepted("POST", "volumes");
    return tries.map(({ refused }, index) => ({
      hadRoom: starts[index] >= returnedAt,
      refused,
      volumesMade: volumes.filter((time) => time >= starts[index] && !(time >= starts[index + 1])).length,
    }));
  });
}

/** Three Machines wait and keep the whole quota of volumes. Then one of another class finds a host. */
export function hungryNeighbour() {
  return tell({ periodMs: 30 * MINUTE }, async ({ clock, harness, pools: [waiting, healthy], accepted, until }) => {
    waiting.grow(3);
    await clock.sleep(FIRST_WAVE_MS);
    harness.mischief.setQuota("volumes", 0);
    await harness.setCapacity("free");
    healthy.grow(1);
    const minutes = ((await until(() => healthy.allRun)) - FIRST_WAVE_MS) / MINUTE;
    return {
      minutes,
      volumesTaken: accepted("DELETE", "volumes").length,
      portsTaken: accepted("DELETE", "ports").length,
    };
  });
}

/** Two classes of two Machines wait for 2 hours under a quota of 3 volumes. The second comes `lagMs` after the first. */
export function rivals(lagMs: number) {
  return tell({ periodMs: 30 * MINUTE }, async ({ clock, harness, pools, accepted }) => {
    harness.mischief.setQuota("volumes", 3);
    pools[0].grow(2);
    await clock.sleep(lagMs);
    pools[1].grow(2);
    await clock.sleep(SHORTAGE_MS);
    return { volumesMade: accepted("POST", "volumes").length };
  });
}

/** A quick create and a delete fall between the lists of one pass. Gives each list's names. */
export function writesBetweenLists() {
  return tell({ periodMs: 30 * MINUTE }, async ({ clock, harness, client }) => {
    await harness.setCapacity("free");
    const requestOf = (name: string, machine?: object) => requestFor({ ...harness.machineClass, name }, machine);
    const list = async (name: string) =>
      (await clock.stoppedFor(client.listMachines(requestOf(name)))).machines.map((machine) => machine.name);

    const before = await list("pool-a");
    const { providerId } = await clock.stoppedFor(client.createMachine(requestOf("pool-b", { name: "m" })));
    const created = await list("pool-b");
    await clock.stoppedFor(client.deleteMachine(requestOf("pool-b", { name: "m", providerId, uid: "uid" })));
    return { before, created, deleted: await list("pool-c") };
  });
}

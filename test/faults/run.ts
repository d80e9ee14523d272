/** Runs one schedule against a fresh cloud, lets everything come to rest, and judges it. */

import type { Backend, TestClass } from "../../src/conformance/harness.js";
import { MINUTE, SECOND } from "../../src/support/clock.js";
import { Controller } from "./controller.js";
import { BOOTSTRAP_TOKEN, Judge } from "./judge.js";
import { QUOTAS } from "./mischief.js";
import { bootOrRename, stopOrDetach } from "./person.js";
import type { ClusterName, Schedule, Step } from "./schedule.js";
import { Sidecar } from "./sidecar.js";
import type { Wire } from "./wire.js";
import { inWorld, type Journal, type World } from "./world.js";

/** Room for the longest wait of a provider and several of MCM's 10-minute retries. */
const RECOVERY_MS = 120 * MINUTE;
/** A hung write can land this long after the faults have stopped. */
const LAST_WRITE_MS = 15 * MINUTE;

/** The period is short, since a waiting Machine asks every minute and each question costs CPU time. */
const SIDECAR = { periodMs: 2 * MINUTE, logLevel: "trace" } as const;
/** No Machine is replaced, and a delete can follow a create at once. */
const CONTROLLER = { creationTimeoutMs: Number.POSITIVE_INFINITY, maxWaitMs: 0, deleteStepMs: 0 };

type Clusters = Record<ClusterName, Controller>;

/** Schedules must run one at a time, since they share the wire and the sources of randomness. */
export function runSchedule(backend: Backend, wire: Wire, schedule: Schedule): Promise<Journal> {
  return inWorld(backend, schedule.jitter ?? 0, Judge, async (world) => {
    const { clock, harness, judge } = world;
    const clusters = startClusters(world, wire, schedule);
    try {
      for (const name of schedule.strangers ?? []) await clock.stoppedFor(harness.plantStranger(name));
      await judge.guardStrangers();
      for (const step of schedule.steps) await take(step, world, clusters);
      await recover(world, Object.values(clusters));
    } finally {
      await Promise.all(Object.values(clusters).map(({ sidecar }) => sidecar.stop()));
    }
  });
}

function startClusters(world: World, wire: Wire, { apart, shared }: Schedule): Clusters {
  const { machineClass, otherCluster, otherPlace } = world.harness;
  const others = {
    tags: otherCluster,
    namespace: { ...machineClass, namespace: otherCluster.namespace },
    place: otherPlace,
  };
  // The zone is all that tells the wire whose call it has.
  const other = { ...others[apart ?? "tags"], zone: "b" };
  const isShared = shared && apart !== "place";
  const first = new Sidecar(world, isShared ? "ab" : "a", SIDECAR);
  const a = new Controller(world, wire, first, "a", classesOf(machineClass), CONTROLLER);
  const b = new Controller(
    world,
    wire,
    isShared ? first : new Sidecar(world, "b", SIDECAR),
    "b",
    classesOf(other),
    CONTROLLER,
  );
  wire.onCall = (method, request, signal) => {
    const { sidecar } = request.machineClass.zone === other.zone ? b : a;
    const inOneZone = { ...request, machineClass: { ...request.machineClass, zone: machineClass.zone } };
    return world.clock.runningFor(sidecar.handle(method, inOneZone, signal));
  };
  world.journal.count(`apart by ${apart ?? "tags"}`);
  return { a, b };
}

function classesOf(machineClass: TestClass): TestClass[] {
  const userData = `${machineClass.secret.userData}# token: ${BOOTSTRAP_TOKEN}\n`;
  const first = { ...machineClass, secret: { ...machineClass.secret, userData } };
  return [first, { ...first, name: "second" }];
}

async function take(step: Step, world: World, clusters: Clusters) {
  const { clock, harness, journal, judge } = world;
  const cluster = clusters[step.in];
  const machines = [...cluster.machines.values()];
  const machine = "pick" in step ? machines[step.pick % machines.length] : undefined;
  journal.note(`STEP ${JSON.stringify(step)}`);
  if (step.fault) cluster.sidecar.network.arm(step.fault);
  if (step.do === "restart" && machines.some(({ errorCode }) => errorCode === "ResourceExhausted"))
    journal.count("restart during a hold");
  if (step.do === "add" && step.second) journal.count("second class");
  if (step.do === "add") cluster.add(step.name, cluster.classes[step.second ? 1 : 0]);
  else if (step.do === "limit") harness.mischief.setQuota?.(step.of, step.spare);
  else if (step.do === "collect") cluster.collect(step.lagMs);
  else if (step.do === "restart") cluster.sidecar.restart();
  else if (step.do === "fill") await clock.stoppedFor(harness.setCapacity("full"));
  else if (step.do === "squeeze") harness.mischief.setStorage?.("full");
  else if (step.do === "free") await free(world);
  else if (step.do === "boot" || step.do === "rename") await bootOrRename(world, step.do, step.pick);
  else if (!machine) return;
  else if (step.do === "remove") cluster.update(machine, { deleting: true });
  else if (step.do === "abandon") cluster.abandon(machine);
  else if (step.do === "stop" || step.do === "detach") await stopOrDetach(world, step.do, machine);
  else if (step.do === "stalePass") cluster.update(machine, { stale: !machine.detached });
  else if (step.do === "attachVolume") await judge.attachVolume(machine);
  else if (machine.providerId) journal.spawn(cluster.status(machine));
  await clock.sleep(step.waitMs ?? 0);
}

async function free({ clock, harness }: World) {
  harness.mischief.setStorage?.("free");
  for (const quota of QUOTAS) harness.mischief.setQuota?.(quota);
  await clock.stoppedFor(harness.setCapacity("free"));
}

async function recover(world: World, clusters: Controller[]) {
  const { clock, journal, judge } = world;
  const reported = () => clusters.flatMap((cluster) => cluster.reported);
  async function restWithin(ms: number) {
    const deadline = clock.now() + ms;
    while (!clusters.every(({ idle }) => idle) && clock.now() < deadline) await clock.sleep(10 * SECOND);
  }

  // The last steps' faults need time to strike.
  await restWithin(MINUTE);
  journal.note("THE FAULTS STOP");
  for (const { sidecar } of clusters) sidecar.network.disarm();
  await free(world);
  await clock.sleep(LAST_WRITE_MS);
  await restWithin(RECOVERY_MS);
  // MCM's periodic pass. One must be enough.
  for (const cluster of clusters) cluster.collect(0);
  await restWithin(RECOVERY_MS);

  // Nothing is swept beside a running server, so a spare part must go with its Machine.
  if (await judge.hasExcusedSpare()) {
    await judge.beforeSparesGo(reported());
    journal.count("spare that outlived its create");
    for (const cluster of clusters) {
      for (const machine of cluster.machines.values()) cluster.update(machine, { deleting: true });
    }
    await restWithin(RECOVERY_MS);
  }

  for (const { name, worker, deleting } of clusters.flatMap(({ machines }) => [...machines.values()])) {
    if (worker) journal.violation(`${name} was never ${deleting ? "deleted" : "finished"}`);
  }
  if (!clusters.every(({ idle }) => idle)) journal.violation("the controller never came to rest");
  await judge.atRest(reported());
}

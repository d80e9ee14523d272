/** The rules of docs/capacity.md, judged by what reaches a simulated OpenStack. */
import { describe, expect, it } from "vitest";
import {
  CREATE_SERVER,
  failureOf,
  NOTHING,
  novaError,
  ONE_OF_EACH,
  type Pool,
  type Rig,
  startRig,
} from "../../test/support/openstack-rig.js";
import { requestFor } from "../conformance/requests.js";
import { MINUTE, SECOND } from "../support/clock.js";
import { RETRY_NOW } from "./admission.js";
import { PERIOD_OPTION, PERIOD_VARIABLE, periodMs, processPeriod } from "./period.js";

const PERIOD = 10 * MINUTE;
const NAMES = Array.from({ length: 20 }, (_, index) => `new-${index}`);

/** `held` is a refusal with no request at all; `refused` is the cloud's. */
async function attempt(rig: Rig, pool: Pool, machine: Parameters<Pool["create"]>[0]) {
  const before = rig.sent().length;
  const error = await pool.create(machine).then(
    () => undefined,
    (caught) => caught,
  );
  if (!error) return "created";
  if (error.code !== "ResourceExhausted") throw error;
  return rig.sent().length === before ? "held" : "refused";
}

async function attempts(rig: Rig, pool: Pool, ...names: Parameters<Pool["create"]>[0][]) {
  const outcomes = [];
  for (const name of names) outcomes.push(await attempt(rig, pool, name));
  return outcomes;
}

/** A full cloud that has just refused these Machines, all in one wave. */
async function shortage(rig: Rig, pool: Pool, ...names: string[]) {
  rig.cloud.capacity("full");
  const errors = await Promise.all(names.map((name) => failureOf(pool.create(name))));
  const refusal = { code: "ResourceExhausted", message: expect.not.stringContaining("waiting for room") };
  for (const error of errors) expect(error).toMatchObject(refusal);
}

async function setUp(...refused: string[]) {
  const rig = await startRig();
  const pool = rig.pool();
  await shortage(rig, pool, ...refused);
  return { rig, pool, clock: rig.clock, cloud: rig.cloud };
}

describe("a refused Machine", () => {
  it("is held for one period, which its asking does not extend, then tries with what it kept", async () => {
    const { rig, pool, clock, cloud } = await setUp("m");
    const kept = [rig.volumes()[0].id, rig.ports()[0].id];
    cloud.capacity("free");
    for (let minute = 1; minute < 10; minute++) {
      clock.advance(MINUTE);
      expect(await attempt(rig, pool, "m")).toBe("held");
    }
    clock.advance(MINUTE);
    expect(await attempt(rig, pool, "m")).toBe("created");
    expect(rig.servers()).toMatchObject([{ disks: [{ volumeId: kept[0] }], nics: [{ portId: kept[1] }] }]);
  });

  it("costs one volume and one port in ten failed attempts", async () => {
    const { rig, pool, clock, cloud } = await setUp("m");
    for (let count = 1; count < 10; count++) {
      clock.advance(PERIOD);
      expect(await attempts(rig, pool, "m", "m")).toEqual(["refused", "held"]);
    }
    expect(cloud.tally()).toMatchObject({ "servers created": 10, "volumes created": 1, "ports created": 1 });
    expect(cloud.inventory()).toEqual({ ...ONE_OF_EACH, servers: 0 });
  });

  it("is told so in a few words, at debug level, and is NotFound from memory", async () => {
    const { rig, pool } = await setUp("m");
    rig.forgetRequests();
    rig.lines.length = 0;
    for (const name of ["m", "sibling"]) {
      expect((await failureOf(pool.create(name))).message).toBe("waiting for room: out of hosts");
      expect((await failureOf(pool.status(name))).code).toBe("NotFound");
    }
    expect(rig.sent()).toEqual([]);
    expect(rig.lines.map((line) => JSON.parse(line).level)).toEqual([20, 20, 20, 20]);
  });

  it("keeps the words by which Gardener knows a quota", async () => {
    const rig = await startRig();
    rig.cloud.quota("volumes", 0);
    await attempt(rig, rig.pool(), "m");
    expect((await failureOf(rig.pool().create("m"))).message).toBe("waiting for room: out of volumes, quota exceeded");
  });
});

describe("a held class", () => {
  it("makes four attempts a period, and gives them to Machines that keep a volume", async () => {
    const keepers = ["a", "b", "c", "d", "e"];
    const { rig, pool, clock, cloud } = await setUp(...keepers);
    for (let minute = 1; minute < 40; minute++) {
      clock.advance(MINUTE);
      for (const name of [...NAMES, ...keepers]) await attempt(rig, pool, name);
    }
    // From the tenth minute on, at the first ask after each 2.5 minutes.
    expect(cloud.tally()).toMatchObject({ "servers created": 5 + 10, "volumes created": 5, "volumes deleted": 0 });
  });

  it("tells a new Machine to ask again soon while an attempt runs, and one that knows of the shortage to wait", async () => {
    const { rig, pool, clock, cloud } = await setUp("m", "refused");
    clock.advance(PERIOD);
    cloud.capacity("free");
    const codes = [];
    const askers = ["new", "refused", { name: "told", errorCode: "ResourceExhausted" }];
    async function askMeanwhile(pass) {
      for (const who of askers) codes.push((await failureOf(pool.create(who))).code);
      return pass();
    }
    rig.on(CREATE_SERVER, askMeanwhile, 1);
    expect(await pool.create("m")).toMatchObject({ holdEnded: true });
    expect(codes).toEqual(["Aborted", "ResourceExhausted", "ResourceExhausted"]);
    expect(await pool.create("new")).not.toHaveProperty("holdEnded");
  });

  it("gives no attempt to a Machine that is Failed", async () => {
    const { rig, pool, clock } = await setUp("m");
    clock.advance(PERIOD);
    expect(await attempts(rig, pool, { name: "m", phase: "Failed" }, "successor")).toEqual(["held", "refused"]);
  });

  it("makes one attempt at once for each new value of retry-now", async () => {
    const { rig } = await setUp("m", "n");
    const outcomes = [];
    for (const value of ["1", "1", "2", undefined]) {
      const annotations = value ? { [RETRY_NOW]: value } : {};
      outcomes.push(await attempts(rig, rig.pool({ annotations }), "m", "n"));
    }
    expect(outcomes.map(String)).toEqual(["refused,held", "held,held", "refused,held", "held,held"]);
  });

  it("never holds a Machine whose attempt may have made a server", async () => {
    const rig = await startRig();
    const pool = rig.pool();
    rig.on(/^GET .*ports.*device_id=/, novaError(503, "serviceUnavailable", "busy"));
    expect((await failureOf(pool.create("unseen"))).code).toBe("Unavailable");
    rig.on(/nothing/, (pass) => pass());
    await shortage(rig, pool, "m");
    expect(await pool.status("unseen")).toMatchObject({ nodeName: "unseen" });
  });

  it("covers Machines with other user data, but no class with another name, spec or credential", async () => {
    const { rig } = await setUp("m");
    const { id, secret } = rig.env.applicationCredential;
    const credential = { password: undefined, applicationCredentialID: id, applicationCredentialSecret: secret };
    expect([
      await attempt(rig, rig.pool({ secret: { userData: "another token" } }), "a"),
      await attempt(rig, rig.pool({ name: "pool-b" }), "b"),
      await attempt(rig, rig.pool({ spec: { rootDiskSize: 7 } }), "c"),
      await attempt(rig, rig.pool({ secret: credential }), "d"),
    ]).toEqual(["held", "refused", "refused", "refused"]);
  });

  it("does not start on a failure of another kind", async () => {
    const rig = await startRig();
    rig.on(CREATE_SERVER, novaError(400, "badRequest", "no"), 1);
    expect((await failureOf(rig.pool().create("m"))).code).not.toBe("ResourceExhausted");
    expect(await attempts(rig, rig.pool(), "m", "sibling")).toEqual(["created", "created"]);
  });
});

describe("a create that succeeds", () => {
  it("ends all waits of its class", async () => {
    const { rig, pool, clock, cloud } = await setUp("early", "late");
    clock.advance(PERIOD);
    expect(await attempts(rig, pool, "late", "untried")).toEqual(["refused", "held"]);
    cloud.capacity("free");
    clock.advance(PERIOD / 2);
    expect(await attempts(rig, pool, "late", "early", "late", "untried")).toEqual([
      "held",
      "created",
      "created",
      "created",
    ]);
  });

  it("ends no wait of another class", async () => {
    const { rig, pool, cloud } = await setUp("m");
    cloud.capacity("free");
    await rig.pool({ name: "pool-b" }).create("other");
    expect(await attempt(rig, pool, "m")).toBe("held");
  });
});

describe("deleting a class's last waiting Machine", () => {
  it("makes one attempt due, and deleting an earlier one does not", async () => {
    const { rig, pool, cloud } = await setUp("a", "b");
    await pool.delete("a");
    expect(await attempts(rig, pool, "b", "c")).toEqual(["held", "held"]);
    await pool.delete("b");
    expect(await attempt(rig, pool, "c")).toBe("held");
    await pool.delete("c");
    expect(cloud.inventory()).toEqual(NOTHING);
    expect(await attempts(rig, pool, "d", "e")).toEqual(["refused", "held"]);
  });
});

describe("deleting a server", () => {
  async function rollingUpdate() {
    const rig = await startRig();
    const old = rig.pool({ name: "old" });
    const { providerId } = await old.create("old");
    return { rig, pool: rig.pool(), deleteOld: () => old.delete("old", providerId) };
  }

  it("gives a turn to one waiting Machine of each class of its zone", async () => {
    const { rig, pool, deleteOld } = await rollingUpdate();
    const [neighbour, elsewhere] = [rig.pool({ name: "neighbour" }), rig.pool({ name: "far", zone: "zone-b" })];
    await shortage(rig, pool, "a", "b");
    await shortage(rig, neighbour, "c");
    await shortage(rig, elsewhere, "d");
    await deleteOld();
    expect((await attempts(rig, pool, "a", "b", "untried")).sort()).toEqual(["held", "held", "refused"]);
    expect([await attempt(rig, neighbour, "c"), await attempt(rig, elsewhere, "d")]).toEqual(["refused", "held"]);
  });

  it("lets a rolling update under a tight quota go on at once", async () => {
    const { rig, pool, deleteOld } = await rollingUpdate();
    rig.cloud.quota("instances", 1);
    expect(await attempts(rig, pool, "new", "new")).toEqual(["refused", "held"]);
    await deleteOld();
    expect(await attempt(rig, pool, "new")).toBe("created");
  });

  it("cuts the wait to a minute for an attempt begun within a minute after it, and not for a later one", async () => {
    const { rig, pool, deleteOld } = await rollingUpdate();
    await deleteOld();
    rig.clock.advance(50 * SECOND);
    await shortage(rig, pool, "m");
    rig.clock.advance(59 * SECOND);
    expect(await attempt(rig, pool, "m")).toBe("held");
    rig.clock.advance(SECOND);
    expect(await attempt(rig, pool, "m")).toBe("refused");
    rig.clock.advance(PERIOD - SECOND);
    expect(await attempt(rig, pool, "m")).toBe("held");
  });

  it("cuts the wait to a minute for an attempt begun before it", async () => {
    const { rig, pool, deleteOld } = await rollingUpdate();
    rig.on(CREATE_SERVER, (pass) => deleteOld().then(pass), 1);
    await shortage(rig, pool, "m");
    rig.clock.advance(MINUTE);
    expect(await attempt(rig, pool, "m")).toBe("refused");
  });

  it("gives no turn when there was no server", async () => {
    const { rig, pool } = await setUp("a", "b");
    await pool.delete("a");
    await pool.delete("never-made");
    expect(await attempt(rig, pool, "b")).toBe("held");
  });
});

describe("a refusal for quota", () => {
  const TINY = "10.9.0.0/30";

  it.each([
    ["volumes", (rig: Rig) => rig.cloud.quota("volumes", 1)],
    ["gigabytes", (rig: Rig) => rig.cloud.quota("gigabytes", 50)],
    ["ports", (rig: Rig) => rig.cloud.quota("port", 1)],
    ["addresses", (rig: Rig) => Object.assign(rig.cloud.state().subnets[0], { cidr: TINY })],
  ])("of %s releases what another class's waiting Machine keeps, and the create goes on", async (what, tighten) => {
    const rig = await startRig();
    tighten(rig);
    const starved = rig.pool({ name: "starved", spec: { flavorName: rig.env.unschedulableFlavor.name } });
    expect(await attempt(rig, starved, "waiting")).toBe("refused");
    expect(await attempt(rig, rig.pool(), "healthy")).toBe("created");
    const lacksVolume = ["volumes", "gigabytes"].includes(what);
    const [taken, left] = lacksVolume ? [rig.volumes(), rig.ports()] : [rig.ports(), rig.volumes()];
    expect([taken, left].map((parts) => parts.map(({ name }) => name))).toEqual([["healthy"], ["waiting", "healthy"]]);
    expect(await attempt(rig, starved, "waiting")).toBe("held");
  });

  it("serves a whole wave", async () => {
    const { rig, cloud } = await setUp("a", "b", "c");
    cloud.capacity("free");
    cloud.quota("volumes", 3);
    await Promise.all(["x", "y", "z"].map(rig.pool({ name: "healthy" }).create));
    expect(
      rig
        .volumes()
        .map(({ name }) => name)
        .sort(),
    ).toEqual(["x", "y", "z"]);
  });

  it("takes one volume and no port for the lack of one volume", async () => {
    const { rig, cloud } = await setUp("a", "b", "c");
    cloud.capacity("free");
    cloud.quota("volumes", 3);
    await rig.pool({ name: "healthy" }).create("x");
    expect(cloud.tally()).toMatchObject({ "volumes deleted": 1, "ports deleted": 0 });
  });

  it("releases nothing of the same class, and nothing when it is of cores", async () => {
    const { rig, pool, clock, cloud } = await setUp("m");
    cloud.quota("volumes", 1);
    clock.advance(PERIOD);
    expect(await attempt(rig, pool, "sibling")).toBe("refused");
    cloud.quota("volumes", -1);
    cloud.quota("cores", 0);
    expect(await attempt(rig, rig.pool({ name: "pool-b" }), "other")).toBe("refused");
    expect(cloud.tally()).toMatchObject({ "volumes deleted": 0, "ports deleted": 0 });
  });
});

describe("after a restart", () => {
  const inherited = (rig: Rig, name: string) => ({
    name,
    creationTime: new Date(rig.clock.now() - 60 * MINUTE),
    errorCode: "ResourceExhausted",
  });

  it("waiting Machines cost one attempt, and are each read once", async () => {
    const { rig, pool, cloud } = await setUp("a", "b");
    await rig.restart();
    await pool.list();
    rig.clock.advance(MINUTE);
    const machines = ["a", "b", ...NAMES].map((name) => inherited(rig, name));
    await Promise.allSettled(machines.map(pool.create));
    expect(cloud.tally()["servers created"]).toBe(2 + 1);
    expect(new Set(await attempts(rig, pool, ...machines, "later"))).toEqual(new Set(["held"]));
  });

  it("what they keep can be released", async () => {
    const { rig, pool, cloud } = await setUp("a", "b");
    await rig.restart();
    for (const name of ["a", "b"]) await failureOf(pool.status(inherited(rig, name)));
    cloud.capacity("free");
    cloud.quota("volumes", 2);
    expect(await attempt(rig, rig.pool({ name: "healthy" }), "x")).toBe("created");
  });

  it("a Machine that was made while the driver waited to lead counts as from before it", async () => {
    const rig = await startRig();
    const pool = rig.pool();
    const leader = rig.startDriver();
    rig.clock.advance(MINUTE);
    const machine = { name: "finished", creationTime: new Date(rig.clock.now()) };
    const { providerId } = await leader.createMachine(requestFor(pool.machineClass, machine));
    await leader.close();
    await shortage(rig, pool, "new");
    expect(await pool.status(machine)).toMatchObject({ providerId });
  });

  it("a hold does not hide a server that was finished before it", async () => {
    const rig = await startRig();
    const pool = rig.pool();
    const creationTime = new Date(rig.clock.now());
    const { providerId } = await pool.create({ name: "finished", creationTime });
    await rig.restart();
    await shortage(rig, pool, "new");
    expect(await pool.status({ name: "finished", creationTime })).toMatchObject({ providerId });
  });
});

it.each([
  ["the annotation, before all else", "50m", "45m", "30m", "20m", 50],
  ["the class tag, before flag and variable", undefined, "45m", "30m", "20m", 45],
  ["the flag, before the variable", undefined, undefined, "30m", "20m", 30],
  ["the variable", undefined, undefined, undefined, "20m", 20],
  ["the default", undefined, undefined, undefined, undefined, 10],
  ["the default, for a tag of 0", undefined, "0", "30m", "20m", 10],
  ["a tag of several hours", undefined, "5h", undefined, undefined, 300],
])("takes the period from %s", async (_, annotation, tag, flag, variable, minutes) => {
  const rig = await startRig({ periodMs: periodMs(processPeriod(flag, { [PERIOD_VARIABLE]: variable }).value) });
  const pool = rig.pool({ tags: { [PERIOD_OPTION]: tag }, annotations: annotation && { [PERIOD_OPTION]: annotation } });
  await shortage(rig, pool, "m");
  for (let ask = 0; ask < 10; ask++) {
    rig.clock.advance((minutes * MINUTE) / 10 - 1);
    expect(await attempt(rig, pool, "m")).toBe("held");
  }
  rig.clock.advance(10);
  expect(await attempt(rig, pool, "m")).toBe("refused");
});

it("refuses a create whose period annotation is bad, and no delete", async () => {
  const pool = (await startRig()).pool({ annotations: { [PERIOD_OPTION]: "soon" } });
  expect(await failureOf(pool.create("m"))).toMatchObject({
    code: "InvalidArgument",
    message: expect.stringContaining(`metadata.annotations.${PERIOD_OPTION}: must be a Go duration`),
  });
  await pool.delete("m");
});

it("forgets a waiting Machine that the controller has dropped", async () => {
  const { rig, clock } = await setUp("m");
  expect(await rig.driver().metrics()).toContain(
    'mcm_driver_classes_on_hold{provider="openstack",class_namespace="default",class="pool-a"} 1',
  );
  clock.advance(120 * MINUTE);
  expect(await rig.driver().metrics()).toContain(
    'mcm_driver_classes_on_hold{provider="openstack",class_namespace="default",class="pool-a"} 0',
  );
});

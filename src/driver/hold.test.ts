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
import { MINUTE, SECOND } from "../support/clock.js";
import { PERIOD_TAG, PERIOD_VARIABLE, processPeriodMs } from "./period.js";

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

async function attempts(rig: Rig, pool: Pool, ...names: string[]) {
  const outcomes = [];
  for (const name of names) outcomes.push(await attempt(rig, pool, name));
  return outcomes;
}

/** A full cloud that has just refused these Machines, all in one wave. */
async function shortage(rig: Rig, pool: Pool, ...names: string[]) {
  rig.cloud.capacity("full");
  const errors = await Promise.all(names.map((name) => failureOf(pool.create(name))));
  const refusal = { code: "ResourceExhausted", message: expect.not.stringContaining("not tried") };
  for (const error of errors) expect(error).toMatchObject(refusal);
}

async function setUp(...refused: string[]) {
  const rig = await startRig();
  const pool = rig.pool();
  await shortage(rig, pool, ...refused);
  return { rig, pool, clock: rig.clock, cloud: rig.cloud };
}

describe("a Machine's own timer", () => {
  it("holds it for one period, which its asking does not extend, then lets it try with what it kept", async () => {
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

  it("gives the cloud's reason and the time of the next attempt, and NotFound from memory", async () => {
    const { rig, pool, clock } = await setUp("m");
    const due = clock.now() + PERIOD;
    rig.forgetRequests();
    for (const name of ["m", "sibling"]) {
      const { message } = await failureOf(pool.create(name));
      expect(message).toContain("No valid host was found");
      expect(message.startsWith("not tried")).toBe(name === "sibling");
      expect(Date.parse(message.split("next attempt at ")[1])).toBe(Math.ceil(due / SECOND) * SECOND);
      expect((await failureOf(pool.status(name))).code).toBe("NotFound");
    }
    expect(rig.sent()).toEqual([]);
  });
});

describe("a class's timer", () => {
  it("holds Machines that were never tried, except one for each period", async () => {
    const { rig, pool, clock, cloud } = await setUp("m");
    expect(new Set(await attempts(rig, pool, ...NAMES))).toEqual(new Set(["held"]));
    for (const period of [1, 2, 3]) {
      clock.advance(PERIOD);
      await Promise.allSettled(["m", ...NAMES].map(pool.create));
      expect(cloud.inventory().volumes).toBe(1 + period);
    }
    expect(cloud.tally()).toMatchObject({ "volumes deleted": 0, "servers created": 1 + 2 + 3 + 4 });
  });

  it("is not extended by a Machine's later refusals", async () => {
    const { rig, pool, clock } = await setUp("m");
    clock.advance(PERIOD);
    expect(await attempts(rig, pool, "m", "new-1", "new-2")).toEqual(["refused", "refused", "held"]);
  });

  it("costs one volume for each period, however often the Machines are replaced", async () => {
    const { rig, pool, clock, cloud } = await setUp("first");
    let previous = "first";
    for (let count = 1; count <= 10; count++) {
      clock.advance(3 * MINUTE);
      await attempt(rig, pool, `replacement-${count}`);
      await pool.delete(previous);
      previous = `replacement-${count}`;
    }
    expect(cloud.tally()["volumes created"]).toBe(3);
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
    const { rig, pool, clock, cloud } = await setUp("early");
    clock.advance(PERIOD);
    expect(await attempts(rig, pool, "late", "untried")).toEqual(["refused", "held"]);
    cloud.capacity("free");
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
  it("ends its hold, and deleting an earlier one does not", async () => {
    const { rig, pool, cloud } = await setUp("a", "b");
    await pool.delete("a");
    expect(await attempts(rig, pool, "b", "c")).toEqual(["held", "held"]);
    await pool.delete("b");
    expect(await attempt(rig, pool, "c")).toBe("held");
    await pool.delete("c");
    expect(cloud.inventory()).toEqual(NOTHING);
    expect(await attempt(rig, pool, "d")).toBe("refused");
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
  ])("of %s releases what another class's waiting Machine keeps, and the create goes on", async (_, tighten) => {
    const rig = await startRig();
    tighten(rig);
    const starved = rig.pool({ name: "starved", spec: { flavorName: rig.env.unschedulableFlavor.name } });
    expect(await attempt(rig, starved, "waiting")).toBe("refused");
    expect(await attempt(rig, rig.pool(), "healthy")).toBe("created");
    expect([...rig.volumes(), ...rig.ports()].map(({ name }) => name)).toEqual(["healthy", "healthy"]);
    expect(await attempt(rig, starved, "waiting")).toBe("held");
  });

  it("serves a whole wave from one release", async () => {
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
  it("a Machine created before it is tried and due, and a later or undated one is new", async () => {
    const { rig, pool, clock, cloud } = await setUp("a", "b");
    const before = new Date(clock.now() - MINUTE);
    await rig.restart();
    expect([
      await attempt(rig, pool, { name: "a", creationTime: before }),
      await attempt(rig, pool, { name: "b", creationTime: before }),
      await attempt(rig, pool, { name: "b", creationTime: before }),
      await attempt(rig, pool, { name: "later", creationTime: new Date(clock.now()) }),
      await attempt(rig, pool, "undated"),
    ]).toEqual(["refused", "refused", "held", "held", "held"]);
    expect(cloud.tally()["volumes created"]).toBe(2);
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
  ["the class tag, before flag and variable", "45m", "30m", "20m", 45],
  ["the flag, before the variable", undefined, "30m", "20m", 30],
  ["the variable", undefined, undefined, "20m", 20],
  ["the default", undefined, undefined, undefined, 10],
  ["the default, for a tag of 0", "0", "30m", "20m", 10],
  ["a tag of several hours", "5h", undefined, undefined, 300],
])("takes the period from %s", async (_, tag, flag, variable, minutes) => {
  const rig = await startRig({ periodMs: processPeriodMs(flag, { [PERIOD_VARIABLE]: variable }) });
  const pool = rig.pool({ tags: { [PERIOD_TAG]: tag } });
  await shortage(rig, pool, "m");
  rig.clock.advance(minutes * MINUTE - 1);
  expect(await attempts(rig, pool, "sibling", "m")).toEqual(["held", "held"]);
  rig.clock.advance(1);
  expect(await attempts(rig, pool, "m", "sibling")).toEqual(["refused", "refused"]);
});

it("forgets a waiting Machine that the controller has dropped", async () => {
  const { rig, clock } = await setUp("m");
  expect(await rig.driver().metrics()).toContain('mcm_driver_classes_on_hold{provider="openstack"} 1');
  clock.advance(120 * MINUTE);
  expect(await rig.driver().metrics()).toContain('mcm_driver_classes_on_hold{provider="openstack"} 0');
});

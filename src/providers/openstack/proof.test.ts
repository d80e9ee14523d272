/** What may go without a Machine's own order, and what a create and a delete must spare. */
import { describe, expect, it } from "vitest";
import {
  bootByHand,
  CREATE_SERVER,
  failureOf,
  NOTHING,
  novaError,
  ONE_OF_EACH,
  type Rig,
  startRig,
} from "../../../test/support/openstack-rig.js";
import { SHAPES, upstreamOn } from "../../../test/support/upstream-machine.js";
import { attachVolume, reviseVolume } from "../../simulators/openstack/cinder/volumes.js";
import { MINUTE, SECOND } from "../../support/clock.js";

const UNUSED = "mcm-driver.unused";
const DOOMED = "mcm-driver.doomed";
const ONLY_VOLUME = { ...NOTHING, volumes: 1 };

async function refused() {
  const rig = await startRig();
  const pool = rig.pool();
  await pool.refuse("m");
  return { rig, pool };
}

async function running(changes = {}) {
  const rig = await startRig();
  const pool = rig.pool(changes);
  const { providerId } = await pool.create("m");
  return { rig, pool, providerId };
}

function rename({ cloud, volumes }: Rig, name = "forensics") {
  reviseVolume(cloud.state(), volumes()[0], { name });
}

const unprovenIn = async (rig: Rig) =>
  /^mcm_driver_unproven_parts{provider="openstack"} (\d+)$/m.exec(await rig.driver().metrics())?.[1];

describe("the mark unused", () => {
  it("is not written by an ordinary create or delete, and neither is doomed", async () => {
    const { rig, pool, providerId } = await running();
    await pool.deleteOwn("m", providerId);
    expect(rig.writes().filter((line) => line.includes("metadata"))).toEqual([]);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it.each<[string, (rig: Rig) => unknown]>([
    ["no host", ({ cloud }) => cloud.capacity("full")],
    ["Nova's refusal", ({ cloud }) => cloud.quota("cores", 0)],
  ])("follows attempts that end with %s, and lets another process sweep", async (_, refuse) => {
    const rig = await startRig();
    refuse(rig);
    for (let attempt = 0; attempt < 3; attempt++) {
      expect((await failureOf(rig.pool().create("m"))).code).toBe("ResourceExhausted");
      rig.clock.advance(10 * MINUTE);
    }
    const [{ id, metadata }] = rig.volumes();
    expect(metadata[UNUSED]).toMatch(new RegExp(`^${id} 2030-`));
    await rig.restart();
    await rig.pool().sweep();
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it.each<[string, (rig: Rig) => unknown]>([
    ["failed on a host", ({ cloud }) => cloud.fail("spawn", "on")],
    ["may have reached one", (rig) => rig.on(CREATE_SERVER, novaError(500, "computeFault", "Unexpected API Error."))],
    [
      "used a volume that upstream made",
      (rig) =>
        upstreamOn(rig)
          .volume("m")
          .then(() => rig.cloud.capacity("full")),
    ],
    [
      "used a volume that has booted",
      (rig) =>
        rig
          .pool()
          .refuse("m")
          .then(() => [bootByHand(rig), rig.cloud.capacity("full")]),
    ],
    [
      "lost sight of the volume while somebody booted it",
      (rig) => {
        rig.cloud.capacity("full");
        rig.on(CREATE_SERVER, (pass) => Promise.resolve(bootByHand(rig)).then(pass));
      },
    ],
  ])("does not follow an attempt that %s", async (_, prepare) => {
    const rig = await startRig();
    await prepare(rig);
    await failureOf(rig.pool().create("m"));
    await rig.pool().sweep();
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });

  it.each<[string, (rig: Rig) => unknown]>([
    ["booted", bootByHand],
    ["renamed", rename],
    ["renamed within the mark's own second", ({ volumes }) => Object.assign(volumes()[0], { name: "forensics" })],
    [
      "copied with its metadata",
      ({ volumes }) =>
        Object.assign(volumes()[0].metadata, { [UNUSED]: volumes()[0].metadata[UNUSED].replace(/^./, "x") }),
    ],
  ])("ends when the volume is %s, even after the list", async (_, change) => {
    const { rig, pool } = await refused();
    const [{ providerId }] = await pool.list();
    change(rig);
    await pool.delete("m", providerId);
    await pool.sweep();
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });

  it("is what a release needs", async () => {
    const { rig } = await refused();
    bootByHand(rig);
    rig.cloud.quota("volumes", 1);
    expect((await failureOf(rig.pool({ name: "other" }).create("hungry"))).message).toContain("VolumeLimitExceeded");
    expect(rig.volumes()).toMatchObject([{ name: "m" }]);
  });

  it.each([
    [false, 1],
    [true, 2],
  ])("is what a create needs to replace a volume that no longer fits (booted: %s)", async (booted, volumes) => {
    const { rig } = await refused();
    if (booted) bootByHand(rig);
    const larger = rig.pool({ spec: { rootDiskSize: 60 } });
    const { providerId } = await larger.create("m");
    expect(rig.cloud.inventory()).toEqual({ ...ONE_OF_EACH, volumes });
    await larger.deleteOwn("m", providerId);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });
});

describe("the mark doomed", () => {
  /** The collector's delete removes the server, and then Cinder stops answering. */
  async function cutOff() {
    const { rig, pool, providerId } = await running();
    rig.on(/^DELETE .*volumes/, () => new Response("", { status: 503 }));
    await failureOf(pool.delete("m", providerId));
    rig.cloud.intercept(undefined);
    expect(rig.cloud.inventory(), "one part that cannot go blocks no other").toEqual(ONLY_VOLUME);
    await rig.restart();
    return { rig, pool };
  }

  it("lets the next sweep finish a delete of the collector's", async () => {
    const { rig, pool } = await cutOff();
    expect(rig.volumes()[0].metadata[DOOMED]).toBe(`${rig.volumes()[0].id} m`);
    await pool.sweep();
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("ends when the volume is renamed", async () => {
    const { rig, pool } = await cutOff();
    rename(rig);
    await pool.sweep();
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });

  it("never passes to a new Machine of that name", async () => {
    const { rig, pool } = await cutOff();
    await pool.create("m");
    expect(rig.volumes().map(({ metadata }) => metadata[DOOMED])).toEqual([undefined]);
  });

  it("is written when a snapshot holds the volume, which blocks neither Machine nor port", async () => {
    const { rig, pool, providerId } = await running();
    const [volume] = rig.volumes();
    volume.hasSnapshot = true;
    const { report } = await pool.deleteOwn("m", providerId);
    expect(report.parts).toContainEqual({ kind: "volume", id: volume.id, stays: expect.stringContaining("snapshots") });
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
    expect(rig.writes().join()).not.toContain("cascade");
    volume.hasSnapshot = false;
    await pool.sweep();
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });
});

describe("what has no proof", () => {
  it("is left out of the list, logged once, and counted once for all classes until it goes", async () => {
    const rig = await startRig();
    const ids = [await upstreamOn(rig).volume("old"), await upstreamOn(rig).port("old")];
    for (const name of ["a", "b", "a"]) expect(await rig.pool({ name }).list()).toEqual([]);
    for (const id of ids) expect(rig.lines.filter((line) => line.includes(id))).toHaveLength(1);
    expect(await unprovenIn(rig)).toBe("2");

    await rig.pool().delete("old", "openstack-leftover:///RegionOne/old");
    expect(rig.writes()).toEqual([]);
    await rig.pool().delete("old");
    await rig.pool({ name: "a" }).list();
    expect(await unprovenIn(rig)).toBe("0");
  });

  it("is still logged once and counted while the port of its name is swept", async () => {
    const { rig, pool } = await refused();
    bootByHand(rig);
    const counts: unknown[] = [];
    rig.on(/^DELETE .*ports/, async (pass) => {
      await pool.list();
      counts.push(await unprovenIn(rig));
      return pass();
    });
    await pool.sweep();
    await pool.sweep();
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
    expect(counts).toEqual(["1"]);
    const [{ id }] = rig.volumes();
    expect(rig.lines.filter((line) => line.includes(id) && line.includes("stays"))).toHaveLength(1);
  });

  it("is not the volume of a create that is under way", async () => {
    const rig = await startRig();
    rig.on(CREATE_SERVER, (pass) => rig.pool().list().then(pass));
    await rig.pool().create("m");
    expect(await unprovenIn(rig)).toBe("0");
  });

  it("survives the collector's stale ID, and not its own Machine's delete", async () => {
    const { rig, pool, providerId } = await running();
    rig.cloud.state().servers.clear();
    const { report } = await pool.delete("m", providerId);
    expect(report.parts).toContainEqual(
      expect.objectContaining({ kind: "volume", stays: expect.stringContaining("proves") }),
    );
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
    await pool.deleteOwn("m", providerId);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("is not another namespace's, whose leftovers are neither listed nor found by name", async () => {
    const { rig } = await refused();
    const other = rig.pool({ namespace: "other" });
    expect(await other.list()).toEqual([]);
    await other.delete("m");
    await other.create("m");
    expect(rig.cloud.inventory()).toEqual({ servers: 1, volumes: 2, ports: 2 });
    expect(await unprovenIn(rig)).toBe("0");
  });

  it("is not another project's, though an admin's login sees the ports", async () => {
    const { rig } = await refused();
    const admin = rig.pool({ secret: { username: "admin", password: "admin-secret", tenantName: "admin" } });
    expect(await admin.list()).toEqual([]);
    await admin.delete("m");
    expect(rig.cloud.inventory()).toEqual({ ...ONE_OF_EACH, servers: 0 });
  });
});

describe("a Machine's own delete", () => {
  it.each(["a volume and port made ahead", "a volume and port of Nova's"])(
    "spares and reports a root that was renamed: %s",
    async (shape) => {
      const { rig, pool, providerId } = await running({ spec: SHAPES[shape] });
      rename(rig);
      const { report } = await pool.deleteOwn("m", providerId);
      rig.clock.advance(MINUTE);
      expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
      expect(report.parts).toContainEqual({ kind: "volume", id: rig.volumes()[0].id, stays: "it has been renamed" });
    },
  );

  it.each([[{ sourceId: "the original" }], [{ metadata: { src_backup_id: "1" } }]])(
    "spares a copy of its volume: %j",
    async (copy) => {
      const { rig, pool, providerId } = await running();
      const [root] = rig.volumes();
      await upstreamOn(rig).volume("m");
      Object.assign(rig.volumes()[1], copy, { metadata: { ...root.metadata, ...copy.metadata } });
      await pool.deleteOwn("m", providerId);
      expect(rig.volumes()).toMatchObject([copy]);
    },
  );

  it("leaves the server where Nova is too old to spare a volume that would go with it", async () => {
    const { rig, pool, providerId } = await running();
    const volumeId = await upstreamOn(rig).volume("data", { metadata: {} });
    attachVolume(rig.cloud.state(), rig.volumes()[1], rig.servers()[0].id);
    rig.servers()[0].disks.push({ volumeId, deleteOnTermination: true, device: "/dev/sdb" });
    rig.cloud.state().settings.maxComputeVersion = 79;
    expect((await failureOf(pool.deleteOwn("m", providerId))).message).toContain("until that volume is detached");
    expect(rig.cloud.inventory()).toEqual({ ...ONE_OF_EACH, volumes: 2 });
  });

  it("removes a root volume that Cinder's list leaves out", async () => {
    const { rig, pool, providerId } = await running();
    rig.on(/^GET .*volumes\/detail/, () => Response.json({ volumes: [] }));
    await pool.deleteOwn("m", providerId);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });
});

describe("a create", () => {
  it.each(["ERROR", "SOFT_DELETED"])("leaves a server that has run and is now %s", async (status) => {
    const { rig, pool } = await running();
    rig.servers()[0].status = status;
    rig.forgetRequests();
    expect(await failureOf(pool.create("m"))).toMatchObject({ code: "FailedPrecondition" });
    expect(rig.writes()).toEqual([]);
  });

  it("deletes no running server because Neutron's list lacks its port", async () => {
    const rig = await startRig();
    rig.on(/ports.*device_id/, () => Response.json({ ports: [] }));
    await rig.pool().create("m");
    expect(await failureOf(rig.pool().create("m"))).toMatchObject({ code: "FailedPrecondition" });
    rig.clock.advance(10 * SECOND);
    expect(rig.servers()).toMatchObject([{ status: "ACTIVE" }]);
  });
});

it("does not list a renamed server of upstream's, whose port still has the Machine's name", async () => {
  const rig = await startRig();
  await upstreamOn(rig).machine("m");
  rig.servers()[0].name = "forensics";
  expect(await rig.pool().list()).toEqual([]);
});

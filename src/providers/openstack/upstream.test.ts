/** A cluster can move from upstream's provider to this one, and back. */
import { describe, expect, it } from "vitest";
import { CLUSTER, failureOf, MARKS, NOTHING, ROLE, startRig } from "../../../test/support/openstack-rig.js";
import { SHAPES, upstreamOn } from "../../../test/support/upstream-machine.js";

describe.each(Object.entries(SHAPES))("%s", (shape, spec) => {
  it("that upstream made is listed, adopted and deleted", async () => {
    const rig = await startRig();
    const pool = rig.pool({ spec });
    const providerId = await upstreamOn(rig).machine("m", shape);

    expect(await pool.list()).toEqual([{ providerId, name: "m", leftover: false }]);
    expect((await failureOf(pool.status("m"))).code).toBe("NotFound");
    expect(await pool.create("m")).toMatchObject({ providerId });
    expect(rig.writes()).toEqual([`PUT /network/v2.0/ports/${rig.ports()[0].id}`]);
    expect(await pool.status({ name: "m", providerId })).toMatchObject({ providerId });
    await pool.delete("m", providerId);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("is made as upstream makes it, so that upstream can find and delete it", async () => {
    const [ours, theirs] = [await startRig(), await startRig()];
    await ours.pool({ spec }).create("m");
    await upstreamOn(theirs).machine("m", shape);
    const marksIn = (metadata) => Object.keys(MARKS).filter((key) => key in metadata);
    const seenByUpstream = (rig: typeof ours) => ({
      servers: rig.servers().map(({ name, metadata, disks, nics }) => ({
        name,
        marks: marksIn(metadata),
        goWithServer: [...disks.map((disk) => disk.deleteOnTermination), ...nics.map((nic) => nic.madeByNova)],
      })),
      ports: rig.ports().map(({ name, tags }) => ({ name, tags })),
      volumes: rig.volumes().map(({ name, metadata, size, type }) => ({ name, marks: marksIn(metadata), size, type })),
    });
    expect(seenByUpstream(ours)).toEqual(seenByUpstream(theirs));
  });
});

it("keeps through a shortage what upstream would use: one available volume and one tagged port", async () => {
  const rig = await startRig();
  rig.cloud.capacity("full");
  await failureOf(rig.pool().create("m"));
  expect(rig.servers()).toEqual([]);
  expect(rig.volumes()).toMatchObject([{ name: "m", status: "available" }]);
  expect(rig.ports()).toMatchObject([{ name: "m", tags: [CLUSTER, ROLE], device_id: "" }]);
});

it("keeps nothing for a class whose port and volume upstream would not delete", async () => {
  const rig = await startRig();
  rig.cloud.capacity("full");
  await failureOf(rig.pool({ spec: SHAPES["a volume and port of Nova's"] }).create("m"));
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

it("takes over a create that upstream left with a server in ERROR", async () => {
  const rig = await startRig();
  rig.cloud.capacity("full");
  const failed = await upstreamOn(rig).machine("m");
  rig.cloud.capacity("free");
  expect((await rig.pool().create("m")).providerId).not.toBe(failed);
  expect(rig.cloud.tally()).toMatchObject({ "volumes created": 1, "ports created": 1, "servers deleted": 1 });
});

it("deletes a machine whose root volume goes with its server, as before v0.16.0", async () => {
  const rig = await startRig();
  const providerId = await upstreamOn(rig).machine("m");
  rig.servers()[0].disks[0].deleteOnTermination = true;
  await rig.pool().delete("m", providerId);
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

describe("a port that upstream did not get to tag", () => {
  it("is used and tagged by a create", async () => {
    const rig = await startRig();
    const id = await upstreamOn(rig).port("m", { tags: [] });
    await rig.pool().create("m");
    expect(rig.ports()).toMatchObject([{ id, tags: [CLUSTER, ROLE], status: "ACTIVE" }]);
  });

  it("goes with its Machine's server", async () => {
    const rig = await startRig();
    const providerId = await upstreamOn(rig).machine("m");
    rig.ports()[0].tags = [];
    await rig.pool().delete("m", providerId);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("is never swept, even beside a leftover of its name", async () => {
    const rig = await startRig();
    await upstreamOn(rig).port("m", { tags: [] });
    expect(await rig.pool().list()).toEqual([]);
    await rig.pool({ spec: { subnetIDs: undefined } }).refuse("m");
    await rig.pool().delete("m", (await rig.pool().list())[0].providerId);
    expect(rig.cloud.inventory()).toEqual({ ...NOTHING, ports: 1 });
  });

  it("is left alone on another network, or when it is bound to something else", async () => {
    const rig = await startRig();
    const upstream = upstreamOn(rig);
    await upstream.port("m", { tags: [], device_id: "a-router", device_owner: "network:router_interface" });
    await upstream.port("m", { tags: [] });
    rig.ports()[1].network_id = "another";
    await rig.pool().delete("m");
    expect(rig.writes()).toEqual([]);
  });
});

it("gives the volume IDs that upstream gives", async () => {
  const specs = [
    { csi: { driver: "cinder.csi.openstack.org", volumeHandle: "by-csi" } },
    { cinder: { volumeID: "in-tree" } },
    { csi: { driver: "cinder.csi.openstack.org", volumeHandle: "" } },
    { csi: { driver: "nfs.csi.k8s.io", volumeHandle: "other" } },
  ];
  const pvSpecs = specs.map((spec) => Buffer.from(JSON.stringify(spec)));
  expect(await (await startRig()).driver().getVolumeIDs({ pvSpecs })).toEqual({ volumeIds: ["by-csi", "in-tree"] });
});

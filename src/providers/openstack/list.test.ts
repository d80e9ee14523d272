import { describe, expect, it } from "vitest";
import { CLUSTER, failureOf, MARKS, NOTHING, type Rig, ROLE, startRig } from "../../../test/support/openstack-rig.js";
import { upstreamOn } from "../../../test/support/upstream-machine.js";

const namesIn = async (rig: Rig, changes = {}) => (await rig.pool(changes).list()).map(({ name }) => name).sort();

describe("paging", () => {
  it("reaches every name, server and leftover when each page holds one item", async () => {
    const rig = await startRig();
    const { machine } = upstreamOn(rig);
    rig.cloud.addForeign(3);
    rig.cloud.pageSize(1);
    // Its ID sorts first, so the class's flavor is never on the first page.
    rig.cloud.state().flavors[1].id = "0";
    await machine("a");
    await Promise.all(["b", "c"].map(rig.pool().create));
    for (const name of ["1", "2"]) {
      await rig.pool({ spec: { rootDiskType: undefined } }).refuse(`port-${name}`);
      await rig.pool({ spec: { subnetIDs: undefined } }).refuse(`volume-${name}`);
    }

    expect(await namesIn(rig)).toEqual(["a", "b", "c", "port-1", "port-2", "volume-1", "volume-2"]);
    await Promise.all((await rig.pool().list()).map(({ name, providerId }) => rig.pool().delete(name, providerId)));
    expect(rig.cloud.inventory()).toEqual({ servers: 3, volumes: 3, ports: 3 });
  });

  it("fails when a later page does", async () => {
    const rig = await startRig();
    rig.cloud.addForeign(2);
    rig.cloud.pageSize(1);
    rig.on(/servers.*marker=/, () => new Response("", { status: 502 }));
    expect((await failureOf(rig.pool().list())).code).toBe("Unavailable");
  });

  it("stays at the catalog's address, and ends at a link that leads in a circle", async () => {
    const rig = await startRig();
    const servers_links = [{ rel: "next", href: "http://internal.test/elsewhere?marker=1" }];
    rig.on(/servers/, () => Response.json({ servers: [], servers_links }));
    expect((await failureOf(rig.pool().list())).code).toBe("Internal");
    expect(rig.sent(/marker/).map(({ line }) => line)).toEqual(["GET /compute/v2.1/servers/detail?marker=1"]);
  });
});

it("lists the cluster's servers of every pool and state, whatever their tags' values", async () => {
  const rig = await startRig();
  const { machine } = upstreamOn(rig);
  await machine("other-pool", "an image boot", { metadata: { [CLUSTER]: "owned", [ROLE]: "" } });
  await machine("failed", "an image boot", { flavorRef: rig.env.unschedulableFlavor.id });
  await machine("bastion", "an image boot", { metadata: { [CLUSTER]: "1" } });
  await machine("longer-name", "an image boot", { metadata: { [`${CLUSTER}2`]: "1", [ROLE]: "1" } });
  expect(await namesIn(rig)).toEqual(["failed", "other-pool"]);
});

it("does not take a label that two clusters share for the cluster's key", async () => {
  const rig = await startRig();
  const label = { "a.kubernetes.io-cluster-autoscaler": "on" };
  const metadata = { ...label, "kubernetes.io-cluster-other": "1", [ROLE]: "1" };
  await upstreamOn(rig).machine("theirs", "an image boot", { metadata });
  await upstreamOn(rig).machine("from-before-the-label", "an image boot");
  expect(await namesIn(rig, { tags: label })).toEqual(["from-before-the-label"]);
});

it("does not take a persistent volume for a leftover, even one with the cluster's keys", async () => {
  const rig = await startRig();
  await upstreamOn(rig).volume("m", { metadata: { ...MARKS, "cinder.csi.openstack.org/cluster": "demo" } });
  expect(await namesIn(rig)).toEqual([]);
  await rig.pool().delete("m");
  expect(rig.writes()).toEqual([]);
});

it("does not list a volume that is reserved for a server which does not exist, and its Machine's delete removes it", async () => {
  const rig = await startRig();
  await upstreamOn(rig).volume("m");
  const attachment = { id: "a", serverId: crypto.randomUUID(), status: "reserved" };
  Object.assign(rig.volumes()[0], { status: "reserved", attachment });
  expect(await rig.pool().list()).toEqual([]);
  await rig.pool().deleteOwn("m");
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

it("fails, and sweeps nothing, while Nova's list omits a cell that is down", async () => {
  const rig = await startRig();
  await rig.pool().create("m");
  rig.cloud.cellDown([rig.servers()[0].id]);
  rig.forgetRequests();
  await failureOf(rig.pool().list());
  await failureOf(rig.pool().delete("m", "openstack-leftover:///RegionOne/m"));
  await failureOf(rig.pool().delete("m"));
  expect(rig.writes()).toEqual([]);
});

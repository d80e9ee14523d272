/**
 * Sixteen faults of upstream's provider, as of v0.27. Each title says what this provider does instead.
 * More of 15 (volume zones) and 16 (logins, addresses, codes) is in the tests of create, api/keystone and errors.
 */
import { expect, it } from "vitest";
import {
  CLUSTER,
  CREATE_SERVER,
  failureOf,
  NOTHING,
  novaError,
  ONE_OF_EACH,
  startRig,
} from "../../../test/support/openstack-rig.js";
import { SHAPES, upstreamOn } from "../../../test/support/upstream-machine.js";
import { MINUTE, SECOND } from "../../support/clock.js";

const NO_DELETES = { "servers deleted": 0, "volumes deleted": 0, "ports deleted": 0 };
const outage = () => new Response("<h1>Service Unavailable</h1>", { status: 503 });

it("1. a failed create keeps its volume and port, whatever the failure", async () => {
  const rig = await startRig();
  rig.on(CREATE_SERVER, novaError(403, "forbidden", "Policy doesn't allow servers:create to be performed."), 3);
  for (let count = 0; count < 3; count++) await failureOf(rig.pool().create("m"));
  await rig.pool().create("m");
  expect(rig.cloud.tally()).toMatchObject({ ...NO_DELETES, "volumes created": 1, "ports created": 1 });
});

it.each([
  ["while polling", /^GET .*servers\/detail/],
  ["in the address-pair step", /^PUT .*\/ports\//],
])("2. an outage %s destroys nothing", async (_, step) => {
  const rig = await startRig();
  const pool = rig.pool({ spec: { subnetIDs: [] } });
  rig.on(CREATE_SERVER, (pass) => pass().finally(() => rig.on(step, outage)));
  expect((await failureOf(pool.create("m"))).code).toBe("Unavailable");
  rig.cloud.intercept(undefined);
  await pool.create("m");
  expect(rig.cloud.tally()).toMatchObject({ ...NO_DELETES, "servers created": 1 });
});

it("3. every pod range is allowed, beside a pair that the route controller adds at the same moment", async () => {
  const rig = await startRig();
  const route = (pass) => {
    const [port] = rig.ports();
    port.allowed_address_pairs.push({ ip_address: "100.96.7.0/24", mac_address: port.mac_address });
    port.revision_number++;
    return pass();
  };
  rig.on(/^PUT .*\/ports\//, route, 1);
  await rig.pool({ spec: { subnetIDs: [], podNetworkCIDRs: ["100.96.0.0/11", "fd00:1::/56"] } }).create("m");
  const allowed = rig.ports()[0].allowed_address_pairs.map(({ ip_address }) => ip_address);
  expect(allowed).toEqual(["100.96.7.0/24", "100.96.0.0/11", "fd00:1::/56"]);
});

it("4. deleting a duplicate server, also twice, leaves the live machine's port and volume", async () => {
  const rig = await startRig();
  const live = await rig.pool().create("m");
  const before = structuredClone([rig.ports(), rig.volumes()]);
  const duplicate = await upstreamOn(rig).machine("m", "an image boot");
  await rig.pool().delete("m", duplicate);
  await rig.pool().delete("m", duplicate);
  expect([rig.ports(), rig.volumes()]).toEqual(before);
  expect(live).toMatchObject(await rig.pool().status("m"));
});

it("5. an unused port or volume that has only the Machine's name is neither used nor deleted", async () => {
  const rig = await startRig();
  await upstreamOn(rig).port("m", { tags: ["kubernetes.io-cluster-other", "kubernetes.io-role-node"] });
  await upstreamOn(rig).volume("m", { metadata: {} });
  const before = structuredClone([rig.ports(), rig.volumes()]);
  await rig.pool().create("m");
  expect(rig.cloud.inventory()).toEqual({ servers: 1, ports: 2, volumes: 2 });
  await rig.pool().delete("m");
  expect([rig.ports(), rig.volumes()]).toEqual(before);
});

it.each([
  ["volumes", "image", () => ({ imageName: "newer" })],
  ["volumes", "size", () => ({ rootDiskSize: 60 })],
  ["volumes", "type", () => ({ rootDiskType: "__DEFAULT__" })],
  ["ports", "subnet", (env) => ({ subnetIDs: [env.subnets.ipv6.id] })],
  ["ports", "security group", () => ({ securityGroups: ["lab-sg", "default"] })],
])("6. of the kept %s, one with a stale %s is replaced", async (kind, _, change) => {
  const rig = await startRig();
  const { images } = rig.cloud.state();
  images.push({ ...images[0], id: crypto.randomUUID(), name: "newer" });
  rig.cloud.capacity("full");
  await failureOf(rig.pool().create("m"));
  rig.cloud.capacity("free");
  await rig.pool({ spec: change(rig.env) }).create("m");
  expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  expect(rig.cloud.tally()).toMatchObject({ "volumes created": 1, "ports created": 1, [`${kind} created`]: 2 });
});

it("6. a volume that vanishes while it is awaited does not count as ready", async () => {
  const rig = await startRig();
  rig.on(/^POST .*\/volumes$/, (pass) => pass().finally(() => rig.cloud.state().volumes.clear()), 1);
  expect((await failureOf(rig.pool().create("m"))).code).toBe("Aborted");
  expect(rig.sent(CREATE_SERVER)).toEqual([]);
});

it.each([
  // Nothing proves the second volume unused, so it stays until the delete.
  ["create", { ...ONE_OF_EACH, volumes: 2 }],
  ["delete", NOTHING],
])("7. two ports and two volumes of one name do not block a %s", async (call, inventory) => {
  const rig = await startRig();
  const { port, volume } = upstreamOn(rig);
  for (const make of [port, port, volume, volume]) await make("m");
  await rig.pool()[call]("m");
  expect(rig.cloud.inventory()).toEqual(inventory);
});

it("8. a delete waits until the volume can be deleted, and until it is gone", async () => {
  const rig = await startRig();
  rig.cloud.delay("volume", 30);
  await upstreamOn(rig).volume("m");
  expect(rig.volumes()).toMatchObject([{ status: "creating" }]);
  await rig.pool().delete("m");
  expect(rig.volumes()).toEqual([]);
});

it("8. a volume in error_deleting is logged and stays a leftover, and does not block the Machine", async () => {
  const rig = await startRig();
  const { providerId } = await rig.pool().create("m");
  rig.cloud.fail("volume-delete", "on");
  await rig.pool().delete("m", providerId);
  expect(rig.cloud.inventory()).toEqual({ ...NOTHING, volumes: 1 });
  expect(rig.lines.join()).toContain(`volume ${rig.volumes()[0].id} stays: Cinder cannot delete it`);
  expect(await rig.pool().list()).toMatchObject([{ name: "m", leftover: true }]);
});

it("9. leftovers are listed, and everything goes through a class that would make no port or volume", async () => {
  const rig = await startRig();
  await upstreamOn(rig).machine("orphan");
  await rig.pool({ spec: { rootDiskType: undefined } }).refuse("lone-port");
  await rig.pool({ spec: { subnetIDs: undefined } }).refuse("lone-volume");
  const otherClass = rig.pool({ spec: SHAPES["an image boot"] });
  const listed = await otherClass.list();
  expect(listed.map(({ name }) => name).sort()).toEqual(["lone-port", "lone-volume", "orphan"]);
  for (const { name, providerId } of listed) await otherClass.delete(name, providerId);
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

it("10. a server that lost a tag does not count as deleted, and is left alone", async () => {
  const rig = await startRig();
  const { providerId } = await rig.pool().create("m");
  delete rig.servers()[0].metadata[CLUSTER];
  rig.forgetRequests();
  expect((await failureOf(rig.pool().delete("m", providerId))).code).toBe("FailedPrecondition");
  expect((await failureOf(rig.pool().status({ name: "m", providerId }))).code).toBe("FailedPrecondition");
  expect(rig.writes()).toEqual([]);
});

it("10. Nova's 404 for a path that it does not know does not count as deleted", async () => {
  const rig = await startRig();
  const { providerId } = await rig.pool().create("m");
  rig.on(/^DELETE .*\/servers\//, novaError(404, "itemNotFound", "The resource could not be found."));
  await failureOf(rig.pool().delete("m", providerId));
  expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
});

it.each([
  ["by this delete", false, true],
  ["before, given its ID", true, true],
  ["before, given its name alone", true, false],
])("11. a server that is soft-deleted %s is force-deleted", async (_, before, byID) => {
  const rig = await startRig();
  rig.cloud.softDelete("on");
  const { providerId } = await rig.pool().create("m");
  if (before) rig.servers()[0].status = "SOFT_DELETED";
  await rig.pool().delete("m", byID ? providerId : "");
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

it("12. later calls neither log in nor look names up again", async () => {
  const rig = await startRig();
  await rig.pool().create("first");
  rig.forgetRequests();
  await rig.pool().create("second");
  await rig.pool({ name: "pool-b" }).list();
  await rig.pool().delete("second");
  expect(rig.sent().filter(({ line }) => !/\/(servers|ports|volumes)\b/.test(line))).toEqual([]);
});

it("13. a rate limit is waited out, and a finished server is noticed within seconds", async () => {
  const rig = await startRig();
  rig.on(CREATE_SERVER, () => new Response("slow down", { status: 429, headers: { "x-retry-after": "20" } }), 1);
  const began = rig.clock.now();
  await rig.pool().create("m");
  const { createdAt } = rig.servers()[0];
  expect(createdAt - began).toBeGreaterThanOrEqual(20 * SECOND);
  expect(rig.clock.now() - createdAt).toBeLessThan(3 * SECOND);
  expect(rig.sent().filter(({ timeoutMs }) => !(timeoutMs <= MINUTE))).toEqual([]);
});

it.each([
  [{ imageName: "lab-imag" }, "InvalidArgument"],
  [{ flavorName: "lab.smal" }, "ResourceExhausted"],
])("14. a typo such as %j makes no port, and is %s", async (spec, code) => {
  const rig = await startRig();
  const message = expect.stringContaining("did you mean");
  expect(await failureOf(rig.pool({ spec }).create("m"))).toMatchObject({ code, message });
  expect(rig.writes()).toEqual([]);
});

it("15. a cloud without Cinder serves a class that needs no volume", async () => {
  const rig = await startRig();
  rig.cloud.state().settings.services.delete("volumev3");
  const pool = rig.pool({ spec: { rootDiskSize: undefined } });
  const { providerId } = await pool.create("m");
  expect(await pool.list()).toMatchObject([{ providerId }]);
  await pool.delete("m", providerId);
  expect(rig.cloud.inventory()).toEqual(NOTHING);
  expect((await failureOf(rig.pool().create("typed"))).message).toContain("no public volumev3 endpoint");
});

it("16. a flavor look-up that fails is not taken for a shortage", async () => {
  const rig = await startRig();
  rig.on(/\/flavors/, outage);
  expect((await failureOf(rig.pool().create("m"))).code).toBe("Unavailable");
});

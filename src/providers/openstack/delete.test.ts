import { expect, it } from "vitest";
import { failureOf, NOTHING, ONE_OF_EACH, startRig } from "../../../test/support/openstack-rig.js";
import { upstreamOn } from "../../../test/support/upstream-machine.js";

async function running() {
  const rig = await startRig();
  const providerId = await upstreamOn(rig).machine("m");
  return { rig, pool: rig.pool(), providerId };
}

it("removes a server that is still being built", async () => {
  const rig = await startRig();
  rig.cloud.delay("spawn", 30);
  await upstreamOn(rig).machine("m");
  expect(rig.servers()).toMatchObject([{ status: "BUILD" }]);
  await rig.pool().delete("m");
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

it("removes a volume that Nova failed to detach", async () => {
  const { rig, pool, providerId } = await running();
  rig.cloud.fail("detach", "on");
  await pool.delete("m", providerId);
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

it("takes nothing from a server that is locked", async () => {
  const { rig, pool, providerId } = await running();
  rig.servers()[0].locked = true;
  expect((await failureOf(pool.delete("m", providerId))).message).toContain("is locked");
  expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
});

it("reports at once, each time, that Nova took the request and put the server back in ERROR", async () => {
  const { rig, pool, providerId } = await running();
  rig.on(/^DELETE .*\/servers\//, () => {
    Object.assign(rig.servers()[0], { status: "ERROR", task: null, fault: { code: 500, message: "libvirt is down" } });
    return new Response(null, { status: 204 });
  });
  for (const _ of ["first", "second"]) {
    const began = rig.clock.now();
    expect((await failureOf(pool.delete("m", providerId))).message).toContain("libvirt is down");
    expect(rig.clock.now() - began).toBeLessThan(30_000);
  }
  expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
});

it("reports a volume that Cinder took the request for, and then kept", async () => {
  const { rig, pool, providerId } = await running();
  rig.on(/^DELETE .*\/volumes\//, () => new Response(null, { status: 202 }));
  await pool.deleteOwn("m", providerId);
  expect(rig.lines.join()).toContain("Cinder took the request, and then kept it");
  expect(await pool.list()).toMatchObject([{ name: "m", leftover: true }]);
});

it("leaves a root volume that someone has attached to another server", async () => {
  const { rig, pool, providerId } = await running();
  const rescue = await upstreamOn(rig).machine("rescue", "an image boot");
  rig.volumes()[0].attachment.serverId = rescue.split("/").at(-1);
  await pool.delete("m", providerId);
  expect(rig.volumes()).toMatchObject([{ name: "m", status: "in-use" }]);
});

it.each([
  ["another Machine's name", "other", (id: string) => id, "FailedPrecondition"],
  [
    "another region, whose 404 would prove nothing",
    "m",
    (id: string) => id.replace("One", "Two"),
    "FailedPrecondition",
  ],
  ["another provider's ID", "m", (id: string) => id.replace("openstack", "aws"), "InvalidArgument"],
  ["an ID with no server", "m", () => "openstack:///RegionOne/", "InvalidArgument"],
  ["an ID that was cut short", "m", (id: string) => id.slice(0, -1), "InvalidArgument"],
  ["another name's leftover", "m", () => "openstack-leftover:///RegionOne/other", "InvalidArgument"],
  ["an ID that is a path", "m", () => "openstack:///RegionOne/..", "InvalidArgument"],
])("changes nothing when given %s", async (_, name, change, code) => {
  const { rig, pool, providerId } = await running();
  expect((await failureOf(pool.delete(name, change(providerId)))).code).toBe(code);
  expect(rig.writes()).toEqual([]);
});

it("takes an ID without a region, as the cloud controller manager writes it", async () => {
  const { rig, pool, providerId } = await running();
  await pool.delete("m", providerId.replace("RegionOne/", ""));
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

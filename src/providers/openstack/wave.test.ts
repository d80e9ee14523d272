/** Concurrent creates share their reads, and give up no look for that. */
import { expect, it } from "vitest";
import { CLUSTER, type Rig, startRig } from "../../../test/support/openstack-rig.js";
import { upstreamOn } from "../../../test/support/upstream-machine.js";
import { MINUTE, SECOND } from "../../support/clock.js";

const names = (count: number, stem = "m") => Array.from({ length: count }, (_, index) => `${stem}-${index}`);

/** The controller's calls for one new Machine. */
async function bringUp(rig: Rig, name: string) {
  await expect(rig.pool().status(name)).rejects.toMatchObject({ code: "NotFound" });
  const { providerId } = await rig.pool().create(name);
  await rig.pool().status({ name, providerId });
}

it("brings up 20 Machines that arrive over two seconds with fewer than 40 reads", async () => {
  const rig = await startRig();
  await Promise.all(
    names(20).map((name, index) => rig.clock.sleep(Math.floor(index / 5) * 600).then(() => bringUp(rig, name))),
  );
  expect(rig.writes()).toHaveLength(80);
  expect(rig.sent(/^GET/).length).toBeLessThan(40);
});

it("makes a lone Machine wait for no other's look", async () => {
  const rig = await startRig();
  await Promise.all(names(10).map((name) => bringUp(rig, name)));
  const pauses: number[] = [];
  for (const call of ["create", "status"] as const) {
    const began = rig.clock.now();
    const providerId = call === "status" ? `openstack:///RegionOne/${rig.servers().at(-1).id}` : "";
    rig.on(/servers/, (pass) => pass().finally(() => pauses.push(rig.clock.now() - began)), 1);
    await rig.pool()[call]({ name: "lone", providerId });
  }
  expect(pauses.map((pause) => pause < SECOND / 10)).toEqual([true, true]);
});

it("reads an older Machine's status at once, whatever creates are under way", async () => {
  const rig = await startRig();
  const { providerId } = await rig.pool().create("old");
  rig.clock.advance(MINUTE);
  const wave = Promise.all(names(10).map(rig.pool().create));
  await rig.clock.sleep(3 * SECOND);
  const began = rig.clock.now();
  await rig.pool().status({ name: "old", providerId });
  expect(rig.clock.now() - began).toBeLessThan(SECOND / 2);
  await wave;
});

it.each([
  ["a small project", 0],
  ["a project too large for one list", 300],
])("finds every kept volume in %s, whatever its tags' values", async (_, strangers) => {
  const rig = await startRig();
  for (const name of names(3)) await upstreamOn(rig).volume(name);
  rig.cloud.addForeign(strangers);
  await Promise.all(names(5).map(rig.pool({ tags: { [CLUSTER]: "owned" } }).create));
  expect(rig.volumes()).toHaveLength(strangers + 5);
  expect(rig.sent(/\/volumes\?limit/)).toHaveLength(1);

  rig.forgetRequests();
  await Promise.all(names(5, "next").map(rig.pool().create));
  expect(rig.sent(/\/volumes\?limit/)).toHaveLength(strangers > 0 ? 0 : 1);
});

import { expect, it, vi } from "vitest";
import { CLUSTER, failureOf, startRig } from "../../../test/support/openstack-rig.js";
import { gate } from "../../conformance/gate.js";
import { MINUTE } from "../../support/clock.js";

const SERVER_LIST = /^GET .*\/servers\/detail/;

it("reads the project once for ten classes of a cluster, and anew for another cluster's", async () => {
  const rig = await startRig();
  const { providerId } = await rig.pool().create("m");
  rig.cloud.addForeign(5);
  rig.forgetRequests();
  for (let index = 0; index < 10; index++) {
    const pool = rig.pool({ name: `pool-${index}`, tags: { pool: `${index}` }, spec: { rootDiskSize: 20 + index } });
    expect(await pool.list()).toEqual([{ name: "m", providerId, leftover: false }]);
  }
  expect(rig.sent()).toHaveLength(4);

  const otherMarks = { [CLUSTER]: undefined, "kubernetes.io-cluster-third": "1" };
  expect(await rig.pool({ name: "b", tags: otherMarks }).list()).toEqual([]);
  expect(await rig.pool({ name: "c", namespace: "other" }).list()).toEqual([]);
});

it("gives up on a list of servers that never ends", async () => {
  const rig = await startRig();
  let pages = 0;
  rig.on(SERVER_LIST, () =>
    Response.json({ servers: [], servers_links: [{ rel: "next", href: `?marker=${++pages}` }] }),
  );
  expect((await failureOf(rig.pool().list())).message).toContain("past the driver's limit of 1000 pages");
  expect(pages).toBe(1000);
});

it("answers a status while many deletes wait for a Cinder that hangs", async () => {
  const rig = await startRig();
  const { providerId } = await rig.pool().create("m");
  let hanging = 0;
  rig.on(/\/volumes/, () => new Promise(() => hanging++));
  for (let index = 0; index < 20; index++) {
    rig
      .pool()
      .deleteOwn(`gone-${index}`)
      .catch(() => {});
    await rig.clock.sleep(MINUTE);
  }
  await vi.waitFor(() => expect(hanging).toBe(16), MINUTE);
  expect(await rig.pool().status({ name: "m", providerId })).toMatchObject({ providerId });
});

it("lists what a delete has yet to remove as a leftover only once that delete has given up", async () => {
  const rig = await startRig();
  const { providerId } = await rig.pool().create("m");
  const [reached, answer] = [gate(), gate<Response>()];
  rig.on(/^DELETE .*\/ports\//, () => {
    reached.open();
    return answer.promise;
  });
  const deleting = failureOf(rig.pool().deleteOwn("m", providerId));
  await reached.promise;
  expect(await rig.pool().list()).toEqual([]);
  answer.open(new Response(null, { status: 403 }));
  await deleting;
  expect(await rig.pool().list()).toMatchObject([{ name: "m", leftover: true }]);
});

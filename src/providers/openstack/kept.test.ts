/** What the provider tells the driver of a waiting Machine's parts, and what it gives back. */

import { describe, expect, it } from "vitest";
import {
  bootByHand,
  type ClassChanges,
  CREATE_SERVER,
  failureOf,
  NOTHING,
  novaError,
  ONE_OF_EACH,
  type Rig,
  startRig,
} from "../../../test/support/openstack-rig.js";
import { SHAPES, upstreamOn } from "../../../test/support/upstream-machine.js";
import type { Part } from "../../kit/index.js";
import { MINUTE, SECOND } from "../../support/clock.js";
import { createController } from "../../support/signals.js";

const outage = () => new Response("", { status: 503 });
const create = (rig: Rig, changes?: ClassChanges, name = "m") =>
  rig.provider.createMachine(rig.pool(changes).call(name));
const summary = (parts: readonly Part[]) => parts.map(({ kind, unused }) => `${unused ? "unused " : ""}${kind}`).sort();
const idsOf = (all: readonly { id: string }[]) => all.map(({ id }) => id).sort();

async function refuse(rig: Rig, name = "m") {
  rig.cloud.capacity("full");
  const { kept } = await failureOf(create(rig, {}, name));
  rig.cloud.capacity("free");
  rig.clock.advance(10 * MINUTE);
  return kept;
}

describe("the port comes first", () => {
  it("so a Machine that gets none makes no volume", async () => {
    const rig = await startRig();
    rig.cloud.quota("port", 0);
    expect(await failureOf(create(rig))).toMatchObject({ shortages: [{ resource: "ports" }], kept: [] });
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("so one of two siblings comes up under a quota for one, though its port is answered last", async () => {
    const rig = await startRig();
    rig.cloud.quota("port", 1);
    rig.cloud.quota("volumes", 1);
    const late = (pass) => rig.clock.sleep(SECOND).then(pass);
    rig.on(/^POST .*\/ports$/, late, 1);
    await Promise.allSettled([create(rig, {}, "a"), create(rig, {}, "b")]);
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  });
});

describe("a failed create names all that the Machine has in the cloud", () => {
  const BOTH_UNUSED = ["unused port", "unused volume"];

  it.each<[string, (rig: Rig) => unknown, string[], ClassChanges?]>([
    ["no host", ({ cloud }) => cloud.capacity("full"), BOTH_UNUSED],
    ["a disabled zone", ({ cloud }) => cloud.hosts("disabled"), BOTH_UNUSED],
    ["Nova's quota", ({ cloud }) => cloud.quota("cores", 0), BOTH_UNUSED],
    ["Cinder's quota", ({ cloud }) => cloud.quota("volumes", 0), ["unused port"]],
    ["a volume that fails", ({ cloud }) => cloud.fail("volume", "on"), ["unused port"]],
    ["a failure on a host", ({ cloud }) => cloud.fail("spawn", "on"), ["unused port", "volume"]],
    ["a port that cannot be tagged", (rig) => rig.on(/^PUT .*tags$/, outage), BOTH_UNUSED],
    [
      "a volume that cannot be watched",
      (rig) => rig.on(/^GET .*volumes\/[0-9a-f]{8}-/, outage),
      ["unused port", "volume"],
    ],
    [
      "a server that may yet appear",
      (rig) => rig.on(CREATE_SERVER, novaError(500, "computeFault", "?")),
      ["port", "volume"],
    ],
    ["a server that cannot be watched", (rig) => rig.on(/^GET .*ports.*device_id=/, outage), ["port", "volume"]],
    [
      "a port that is refused beside an earlier volume",
      (rig) => refuse(rig).then(() => [rig.cloud.state().ports.clear(), rig.cloud.quota("port", 0)]),
      ["unused volume"],
    ],
    ["a flavor that has gone", refuse, BOTH_UNUSED, { spec: { flavorName: "absent" } }],
    [
      "a stale volume that is replaced",
      (rig) => refuse(rig).then(() => rig.cloud.capacity("full")),
      BOTH_UNUSED,
      { spec: { rootDiskSize: 60 } },
    ],
    [
      "a stale volume that has booted",
      (rig) => refuse(rig).then(() => [bootByHand(rig), rig.cloud.capacity("full")]),
      [...BOTH_UNUSED, "volume"],
      { spec: { rootDiskSize: 60 } },
    ],
    [
      "a stopped server",
      (rig) => create(rig).then(() => Object.assign(rig.servers()[0], { status: "SHUTOFF" })),
      ["port", "volume"],
    ],
  ])("after %s", async (_, cause, expected, changes) => {
    const rig = await startRig();
    await cause(rig);
    const { kept } = await failureOf(create(rig, changes));
    expect(summary(kept)).toEqual(expected);
    expect(idsOf(kept)).toEqual(idsOf([...rig.ports(), ...rig.volumes()]));
  });
});

describe("takeStock", () => {
  const stockOf = (rig: Rig, name = "m", changes?: ClassChanges) =>
    rig.provider.takeStock(rig.pool(changes).call(name));

  it("names what the refused create did, and only reads", async () => {
    const rig = await startRig();
    expect(await stockOf(rig)).toEqual({ hasServer: false, kept: [] });
    const kept = await refuse(rig);
    rig.forgetRequests();
    expect(await stockOf(rig)).toEqual({ hasServer: false, kept });
    bootByHand(rig);
    expect(summary((await stockOf(rig)).kept)).toEqual(["unused port", "volume"]);
    expect(rig.writes()).toEqual([]);
  });

  it.each(["BUILD", "ACTIVE", "ERROR", "SHUTOFF", "SOFT_DELETED"])("finds a server that is %s", async (status) => {
    const rig = await startRig();
    await create(rig);
    Object.assign(rig.servers()[0], { status });
    const { hasServer, kept } = await stockOf(rig);
    expect([hasServer, summary(kept)]).toEqual([true, ["port", "volume"]]);
  });

  it("asks only Nova for a class that has nothing made ahead", async () => {
    const rig = await startRig();
    await stockOf(rig, "m", { spec: SHAPES["a volume and port of Nova's"] });
    expect(rig.sent(/^GET/).map(({ line }) => line)).toEqual([expect.stringContaining("/servers/detail")]);
  });

  it("reads 300 Machines, 50 at a time, with 30 requests", async () => {
    const rig = await startRig();
    const waves = Array.from({ length: 6 }, (_, wave) => Array.from({ length: 50 }, (_, one) => `m-${wave}-${one}`));
    const kept = [await refuse(rig, "m-0-0"), await refuse(rig, "m-5-49")];
    rig.forgetRequests();
    const found = [];
    for (const names of waves) found.push(...(await Promise.all(names.map((name) => stockOf(rig, name)))));
    expect(found.map((stock) => stock.kept)).toEqual([kept[0], ...Array(298).fill([]), kept[1]]);
    expect(rig.sent()).toHaveLength(30);
  });
});

describe("releaseKept", () => {
  async function waiting() {
    const rig = await startRig();
    const kept = await refuse(rig);
    const release = (parts = kept, changes = {}) =>
      rig.provider.releaseKept({ ...rig.pool().call("m"), ...changes }, parts);
    rig.forgetRequests();
    return { rig, kept, release };
  }

  it.each([
    ["volume", { ...NOTHING, ports: 1 }, /\/network\//],
    ["port", { ...NOTHING, volumes: 1 }, /\/volume\//],
  ])("removes the %s alone, and leaves the other's service in peace", async (kind, left, otherService) => {
    const { rig, kept, release } = await waiting();
    const wanted = kept.filter((part) => part.kind === kind);
    expect(await release(wanted)).toEqual(wanted);
    expect(rig.cloud.inventory()).toEqual(left);
    expect(await release(wanted)).toEqual([]);
    expect(rig.sent(otherService)).toEqual([]);
  });

  it("removes no part of that kind but the one named, and none of another Machine's", async () => {
    const { rig, kept, release } = await waiting();
    const others = await refuse(rig, "other");
    expect(await release(others)).toEqual([]);
    expect(idsOf(await release([...kept, ...others]))).toEqual(idsOf(kept));
    expect(idsOf([...rig.ports(), ...rig.volumes()])).toEqual(idsOf(others));
  });

  it("goes by a read of each part, and not by the list", async () => {
    const { rig, release } = await waiting();
    rig.on(/^GET .*\/(volumes\/detail|ports\?)/, async (pass) => {
      const answer = await pass();
      if ("ports" in (await answer.clone().json())) rig.ports()[0].device_id = crypto.randomUUID();
      else bootByHand(rig);
      return answer;
    });
    expect(await release()).toEqual([]);
    expect(rig.writes()).toEqual([]);
  });

  it("removes nothing while a server of that name exists", async () => {
    const { rig, release } = await waiting();
    await upstreamOn(rig).machine("m", "an image boot");
    expect(await release()).toEqual([]);
    expect(rig.writes()).toEqual([]);
  });

  it("leaves a volume that a snapshot holds fit for its Machine", async () => {
    const { rig, release } = await waiting();
    rig.volumes()[0].hasSnapshot = true;
    expect(summary(await release())).toEqual(["unused port"]);
    await create(rig);
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  });

  it("tells of the volume that went, though the port could not", async () => {
    const { rig, release } = await waiting();
    rig.on(/^DELETE .*ports/, outage);
    expect(summary(await release())).toEqual(["unused volume"]);
    expect((await failureOf(release())).code).toBe("Unavailable");
  });

  it("gives Cinder time to return the quota, after its 404", async () => {
    const { rig, release } = await waiting();
    let goneAt = Infinity;
    rig.on(/^GET .*volumes\//, async (pass) => {
      const answer = await pass();
      if (answer.status === 404) goneAt = rig.clock.now();
      return answer;
    });
    await release();
    expect(rig.clock.now() - goneAt).toBeGreaterThanOrEqual(SECOND);
  });

  it("ends with its signal", async () => {
    const { rig, kept, release } = await waiting();
    const controller = createController();
    rig.on(/^DELETE .*volumes/, (pass) => pass().finally(() => controller.abort()));
    await failureOf(release(kept, { signal: controller.signal }));
    expect(rig.ports()).toHaveLength(1);
  });
});

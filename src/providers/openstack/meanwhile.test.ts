/** What is removed and what is spared when the cloud, or somebody else, changes a resource in the middle of a call. */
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
import { requestFor } from "../../conformance/requests.js";
import {
  attachVolume,
  detachVolume,
  reviseVolume,
  VOLUME_CREATE_MS,
} from "../../simulators/openstack/cinder/volumes.js";
import { deleteServer, unbindPort } from "../../simulators/openstack/nova/delete.js";
import { MINUTE, SECOND } from "../../support/clock.js";

const ABSENT = "00000000-0000-4000-8000-000000000000";
const LEFTOVER = "openstack-leftover:///RegionOne/m";
const ONLY_VOLUME = { ...NOTHING, volumes: 1 };
const NO_SERVER = { ...ONE_OF_EACH, servers: 0 };
const BY_NOVA = { spec: SHAPES["a volume and port of Nova's"] };

const create = (rig: Rig, changes?: ClassChanges) => rig.provider.createMachine(rig.pool(changes).call("m"));
const soon = ({ cloud }: Rig, event: () => unknown) => cloud.state().timeline.after(5 * SECOND, event);

/** The Machine m has an unused port and an unused volume. */
async function refused() {
  const rig = await startRig();
  const pool = rig.pool();
  await pool.refuse("m");
  rig.forgetRequests();
  return { rig, pool, state: rig.cloud.state(), volume: rig.volumes()[0] };
}

async function running(changes?: ClassChanges) {
  const rig = await startRig();
  const pool = rig.pool(changes);
  const { providerId } = await pool.create("m");
  return { rig, pool, remove: () => pool.deleteOwn("m", providerId) };
}

/** Takes fields out of the answers to the requests that match. */
function withhold(rig: Rig, pattern: RegExp, ...fields: string[]) {
  rig.on(pattern, async (pass) => {
    const answer = await pass();
    const text = JSON.stringify(await answer.json(), (key, value) => (fields.includes(key) ? undefined : value));
    return new Response(text, answer);
  });
}

describe("a volume that is attached to a server which does not exist", () => {
  async function stranded() {
    const found = await refused();
    attachVolume(found.state, found.volume, ABSENT);
    return found;
  }

  it.each([
    ["Nova detaches it after all", detachVolume],
    ["somebody else deletes it", (state) => state.volumes.clear()],
  ])("goes without a forced detach if %s", async (_, event) => {
    const { rig, pool, state, volume } = await stranded();
    soon(rig, () => event(state, volume));
    const { report } = await pool.deleteOwn("m");
    expect(report.parts.filter(({ stays }) => stays)).toEqual([]);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
    expect(rig.sent(/attachments/)).toEqual([]);
  });

  it("stays attached, and its port stays too, if a server takes it during the wait", async () => {
    const { rig, pool, state, volume } = await stranded();
    await upstreamOn(rig).machine("rescue", "an image boot");
    const [{ id: serverId }] = rig.servers();
    soon(rig, () => attachVolume(state, volume, serverId));
    expect(await failureOf(pool.deleteOwn("m"))).toMatchObject({ code: "Aborted" });
    expect(rig.volumes()).toMatchObject([{ status: "in-use", attachment: { serverId } }]);
    expect(rig.writes()).toEqual([]);
  });

  it("stays if it is renamed during the wait", async () => {
    const { rig, pool, state, volume } = await stranded();
    soon(rig, () => reviseVolume(state, volume, { name: "forensics" }));
    const { report } = await pool.deleteOwn("m");
    expect(report.parts).toContainEqual({ kind: "volume", id: volume.id, stays: "somebody has just changed it" });
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });

  it("is neither booted from nor removed by a create if it is renamed during the wait", async () => {
    const { rig, state, volume } = await stranded();
    soon(rig, () => reviseVolume(state, volume, { name: "forensics" }));
    await create(rig);
    expect(rig.volumes()).toMatchObject([
      { name: "forensics", status: "available" },
      { name: "m", status: "in-use" },
    ]);
  });

  it("is reported, and blocks no Machine, if Cinder does not let go of it", async () => {
    const { rig, pool, volume } = await stranded();
    rig.on(/^DELETE .*attachments/, () => Response.json({ attachments: [] }));
    const { report } = await pool.deleteOwn("m");
    const stays = "it stays in-use, though no server uses it";
    expect(report.parts).toContainEqual({ kind: "volume", id: volume.id, stays });
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });
});

describe("a delete", () => {
  it("leaves the port to a late server that takes the volume just before its removal", async () => {
    const { rig, pool, state, volume } = await refused();
    rig.on(/^DELETE .*volumes/, (pass) => {
      attachVolume(state, volume, ABSENT);
      return pass();
    });
    expect(await failureOf(pool.delete("m", LEFTOVER))).toMatchObject({ code: "Aborted" });
    expect(rig.cloud.inventory()).toEqual(NO_SERVER);
  });

  it("takes no unbound port while a server of that name is being built", async () => {
    const { rig, pool } = await refused();
    const [port] = rig.ports();
    rig.cloud.delay("spawn", 600);
    await upstreamOn(rig).machine("m", "an image boot");
    await pool.delete("m", `openstack:///RegionOne/${ABSENT}`);
    expect(rig.servers()).toMatchObject([{ status: "BUILD" }]);
    expect(rig.ports()).toContain(port);
  });

  it("foretells, and removes, nothing for a leftover whose name has a server again", async () => {
    const { rig, pool } = await refused();
    const request = requestFor(pool.machineClass, { name: "m", providerId: LEFTOVER });
    expect((await rig.driver().previewDeleteMachine(request)).report.parts).toHaveLength(2);
    await upstreamOn(rig).machine("m", "an image boot");
    expect((await rig.driver().previewDeleteMachine(request)).report.parts).toEqual([]);
    await pool.delete("m", LEFTOVER);
    expect(rig.writes()).toEqual([]);
  });

  it("leaves a volume that is attached to a host outside Nova", async () => {
    const { rig, pool, state, volume } = await refused();
    attachVolume(state, volume, null);
    const { report } = await pool.deleteOwn("m");
    expect(report.parts).toContainEqual({ kind: "volume", id: volume.id, stays: "something else uses it" });
    expect(rig.volumes()).toMatchObject([{ status: "in-use" }]);
  });

  it("waits for a volume whose deletion Cinder refuses because it has begun already", async () => {
    const { rig, remove } = await running();
    rig.on(/^DELETE .*volumes/, (pass) => pass().then(pass));
    await remove();
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("waits for a server that somebody else is deleting, whose attachments Nova no longer changes", async () => {
    const { rig, remove } = await running();
    const [server] = rig.servers();
    server.disks[0].deleteOnTermination = true;
    deleteServer(rig.cloud.state(), server, false);
    await remove();
    expect(rig.sent(/os-volume_attachments/)).toEqual([]);
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("reports the root volume that Nova made and then failed to delete, and leaves it", async () => {
    const { rig, remove } = await running(BY_NOVA);
    rig.volumes()[0].hasSnapshot = true;
    const { report } = await remove();
    expect(report.parts).toContainEqual(
      expect.objectContaining({ stays: "Nova did not delete it, and it is available" }),
    );
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });

  it("takes nothing from a server that Nova puts back in ERROR without a reason", async () => {
    const { rig, remove } = await running();
    rig.on(/^DELETE .*\/servers\//, () => {
      rig.servers()[0].status = "ERROR";
      return new Response(null, { status: 204 });
    });
    expect((await failureOf(remove())).message).toContain("it is in ERROR");
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  });

  it.each([
    [["updated_at"], "OK"],
    [["updated_at", "created_at"], "DeadlineExceeded"],
  ])("gives up on a volume that is stuck only if Cinder tells its age (without %j: %s)", async (fields, code) => {
    const { rig, pool, volume } = await refused();
    volume.status = "creating";
    rig.clock.advance(120 * MINUTE);
    withhold(rig, /^GET .*\/volumes\//, ...fields);
    const outcome = await pool.deleteOwn("m").then(
      () => "OK",
      (error) => error.code,
    );
    expect(outcome).toBe(code);
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });

  it("does not take an answer without a list for an empty list", async () => {
    const { rig, pool } = await refused();
    rig.on(/^GET .*servers\/detail/, () => Response.json({}));
    expect((await failureOf(pool.delete("m", LEFTOVER))).message).toContain("the answer is not OpenStack's");
    expect(rig.cloud.inventory()).toEqual(NO_SERVER);
  });
});

it("a release leaves a volume that is renamed after the list, within the second of its mark", async () => {
  const { rig, pool, volume } = await refused();
  const { kept } = await rig.provider.takeStock(pool.call("m"));
  rig.on(/^GET .*volumes\/detail/, (pass) => pass().finally(() => Object.assign(volume, { name: "forensics" })));
  expect(await rig.provider.releaseKept(pool.call("m"), kept)).toMatchObject([{ kind: "port" }]);
  expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
});

describe("a create that finds what an earlier attempt left", () => {
  it("boots from the same volume if the earlier server is deleted during its build", async () => {
    const rig = await startRig();
    rig.cloud.delay("spawn", 30);
    await upstreamOn(rig).machine("m");
    const [[earlier], [volume]] = [rig.servers(), rig.volumes()];
    deleteServer(rig.cloud.state(), earlier, false);
    const { providerID } = await create(rig);
    expect(providerID).not.toContain(earlier.id);
    expect(rig.volumes()).toMatchObject([{ id: volume.id, status: "in-use" }]);
  });

  it("removes a spare port and volume only once every server of that name runs", async () => {
    const { rig } = await refused();
    for (const _ of ["first", "second"]) await upstreamOn(rig).machine("m", "an image boot");
    rig.servers()[1].status = "SHUTOFF";
    await create(rig);
    expect(rig.cloud.inventory()).toEqual({ servers: 2, volumes: 1, ports: 3 });
    rig.servers()[1].status = "ACTIVE";
    await create(rig);
    expect(rig.cloud.inventory()).toEqual({ servers: 2, volumes: 0, ports: 2 });
  });

  it("changes nothing while another server has the Machine's volume", async () => {
    const { rig, state, volume } = await refused();
    await upstreamOn(rig).machine("rescue", "an image boot");
    attachVolume(state, volume, rig.servers()[0].id);
    expect((await failureOf(create(rig))).message).toContain(`volume ${volume.id} of this Machine is in use elsewhere`);
    expect(rig.writes()).toEqual([]);
  });

  it("builds nothing beside a server that appears while a failed one is removed", async () => {
    const rig = await startRig();
    rig.cloud.capacity("full");
    await upstreamOn(rig).machine("m", "an image boot");
    rig.cloud.capacity("free");
    rig.on(/^DELETE .*servers/, (pass) => pass().finally(() => upstreamOn(rig).machine("m", "an image boot")));
    expect(await failureOf(create(rig))).toMatchObject({ code: "Aborted" });
    expect(rig.servers()).toMatchObject([{ status: "ACTIVE" }]);
    expect(rig.volumes()).toEqual([]);
  });

  it("does not take a volume that has booted for the new one, whose answer was lost", async () => {
    const { rig, volume } = await refused();
    bootByHand(rig);
    rig.on(/^POST .*\/volumes$/, (pass) => {
      void rig.clock.sleep(5 * SECOND).then(pass);
      throw new Error("cut");
    });
    await create(rig, { spec: { rootDiskSize: 60 } });
    expect(rig.volumes()).toMatchObject([
      { id: volume.id, status: "available" },
      { size: 60, status: "in-use" },
    ]);
  });
});

describe("a create whose new volume", () => {
  it("is taken by a server as soon as it is ready leaves it to that server", async () => {
    const rig = await startRig();
    const state = rig.cloud.state();
    const take = () => attachVolume(state, rig.volumes()[0], ABSENT);
    rig.on(/^POST .*\/volumes$/, (pass) => pass().finally(() => state.timeline.after(VOLUME_CREATE_MS, take)));
    expect(await failureOf(create(rig))).toMatchObject({ code: "Aborted" });
    expect(rig.volumes()).toMatchObject([{ status: "in-use" }]);
  });

  it("fails removes it, even if Cinder does not say why", async () => {
    const rig = await startRig();
    rig.cloud.fail("volume", "on");
    rig.on(/messages/, novaError(403, "forbidden", "Policy doesn't allow message:get_all to be performed."));
    expect((await failureOf(create(rig))).message).toContain("failed and was removed: Cinder gives no reason");
    expect(rig.volumes()).toEqual([]);
  });

  it("fails and cannot be deleted does not call it removed", async () => {
    const rig = await startRig();
    for (const what of ["volume", "volume-delete"] as const) rig.cloud.fail(what, "on");
    const { message, kept } = await failureOf(create(rig));
    expect(message).not.toContain("was removed");
    expect(rig.volumes()).toMatchObject([{ status: "error_deleting" }]);
    expect(kept).toContainEqual(expect.objectContaining({ kind: "volume", unused: false }));
  });

  it("cannot be marked as unused still reports the shortage, and no sweep takes that volume", async () => {
    const rig = await startRig();
    rig.cloud.capacity("full");
    rig.on(/^POST .*metadata/, () => new Response("", { status: 503 }));
    expect(await failureOf(create(rig))).toMatchObject({ code: "ResourceExhausted" });
    await rig.pool().sweep();
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });
});

describe("a create whose new server", () => {
  /** Runs the event once the server has left BUILD, before the driver sees that. */
  function afterBuild(rig: Rig, event: (server) => unknown) {
    let isDue = true;
    rig.on(/^GET .*servers/, (pass) => {
      const [server] = rig.servers();
      if (isDue && server && server.status !== "BUILD") {
        isDue = false;
        event(server);
      }
      return pass();
    });
  }

  it("is deleted during its build keeps port and volume for the next attempt", async () => {
    const rig = await startRig();
    rig.cloud.delay("spawn", 30);
    const remove = () => deleteServer(rig.cloud.state(), rig.servers()[0], false);
    rig.on(CREATE_SERVER, (pass) => pass().finally(() => soon(rig, remove)));
    expect(await failureOf(create(rig))).toMatchObject({ code: "Aborted" });
    expect(rig.cloud.inventory()).toEqual(NO_SERVER);
  });

  it("is stopped as soon as it runs leaves it", async () => {
    const rig = await startRig();
    afterBuild(rig, (server) => Object.assign(server, { status: "SHUTOFF" }));
    expect((await failureOf(create(rig))).message).toContain("is SHUTOFF, and was left as it is");
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  });

  it("has lost its port removes it, and gives no proof to the volume that it ran on", async () => {
    const rig = await startRig();
    afterBuild(rig, () => unbindPort(rig.cloud.state(), rig.ports()[0]));
    expect((await failureOf(create(rig))).message).toContain("was removed: no port was plugged in");
    expect(rig.cloud.inventory()).toEqual(NO_SERVER);
    await rig.pool().sweep();
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });

  it("has a port of Nova's that no list shows leaves it, since a list proves nothing", async () => {
    const rig = await startRig();
    rig.on(/ports.*device_id/, () => Response.json({ ports: [] }));
    expect((await failureOf(create(rig, BY_NOVA))).message).toContain("has no port, and was left as it is");
    expect(rig.servers()).toMatchObject([{ status: "ACTIVE" }]);
  });

  it("fails for no stated reason removes it, and gives its volume no proof", async () => {
    const rig = await startRig();
    rig.cloud.capacity("full");
    withhold(rig, /^GET .*servers/, "fault");
    expect((await failureOf(create(rig))).message).toContain("was removed: it was ERROR");
    await rig.pool().sweep();
    expect(rig.cloud.inventory()).toEqual(ONLY_VOLUME);
  });
});

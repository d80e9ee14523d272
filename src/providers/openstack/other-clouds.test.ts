/** Clouds that differ from the lab. */
import { describe, expect, it } from "vitest";
import { failureOf, NOTHING, ONE_OF_EACH, type Rig, startRig } from "../../../test/support/openstack-rig.js";
import { SHAPES, upstreamOn } from "../../../test/support/upstream-machine.js";
import { detachVolume } from "../../simulators/openstack/cinder/volumes.js";
import type { Settings } from "../../simulators/openstack/model.js";
import { MINUTE } from "../../support/clock.js";

const IMAGE_BOOT = { spec: SHAPES["an image boot"] };
const WITH_SERVER = { tags: { "mcm-driver.root-disk": "with-server" } };

async function cloudWith(settings: Partial<Settings>) {
  const rig = await startRig();
  Object.assign(rig.cloud.state().settings, settings);
  return rig;
}

async function complaints(rig: Rig, changes = {}) {
  const findings = (await rig.pool(changes).check()).filter(({ level }) => level !== "ok");
  return findings.map(({ level, path, message }) => `${level} ${path.slice(2).join(".")}: ${message}`);
}

describe.each(["pattern", "substring"] as const)("where Nova's name filter is a %s", (nameFilter) => {
  const pool = (count: number, stem = "shoot--a--b-worker-z1-5d8f7") =>
    Array.from({ length: count }, (_, index) => `${stem}-${index}`);

  /** Counts the servers that Nova's lists give from now on. */
  function watchLists(rig: Rig) {
    const read = { servers: 0 };
    rig.forgetRequests();
    rig.on(/^GET .*servers\/detail/, async (pass) => {
      const answer = await pass();
      read.servers += (await answer.clone().json()).servers.length;
      return answer;
    });
    return read;
  }

  it.each([[["m"]], [["a.b", "axb", "a.b.c"]], [["one", "two"]], [pool(30)]])(
    "one server is made, found and deleted for each of %j",
    async (names) => {
      const rig = await cloudWith({ nameFilter });
      rig.cloud.addForeign(40);
      const each = <T>(call: (name: string) => Promise<T>) => Promise.all(names.map((name) => call(name)));
      const { create, status, deleteOwn } = rig.pool(IMAGE_BOOT);
      const created = await each(create);
      await rig.restart();
      expect(await each(create)).toEqual(created);
      expect(created).toMatchObject(await each(status));
      expect(rig.servers()).toHaveLength(40 + names.length);
      await each(deleteOwn);
      expect(rig.cloud.inventory().servers).toBe(40);
    },
  );

  it.each(["a+b (c)", "$[", "x|y\\"])("a server named %s is found", async (name) => {
    const rig = await cloudWith({ nameFilter });
    await upstreamOn(rig).machine(name, "an image boot");
    await rig.provider.deleteMachine(rig.pool(IMAGE_BOOT).call(name));
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });

  it("a pool's look-ups share a request, which reads no stranger", async () => {
    const rig = await cloudWith({ nameFilter });
    rig.cloud.addForeign(200);
    await Promise.all(pool(20).map(rig.pool(IMAGE_BOOT).create));
    const read = watchLists(rig);
    await Promise.all(pool(20).map(rig.pool(IMAGE_BOOT).status));
    expect([rig.sent(/servers/).length, read.servers]).toEqual([1, 20]);
  });

  it("names that start like many strangers' cost one short page, and miss no older server", async () => {
    const rig = await cloudWith({ nameFilter });
    const names = ["foreign-a", "foreign-b"];
    const { create, status } = rig.pool(IMAGE_BOOT);
    const created = await Promise.all(names.map(create));
    rig.cloud.addForeign(200);
    const read = watchLists(rig);
    expect(created).toMatchObject(await Promise.all(names.map(status)));
    expect(read.servers).toBeLessThan(35);

    rig.forgetRequests();
    await Promise.all(names.map(status));
    expect(rig.sent(/servers/)).toHaveLength(nameFilter === "pattern" ? 1 : 4);
  });
});

describe.each(["absent", "denied"] as const)("where Nova's image proxy is %s", (imageProxy) => {
  it.each(Object.entries(SHAPES))("imageID serves %s, and check says that it is not proven", async (_, shape) => {
    const rig = await cloudWith({ imageProxy });
    const changes = { spec: { ...shape, imageID: rig.env.image.id } };
    expect(await complaints(rig, changes)).toEqual([expect.stringMatching(/^warning imageID/)]);
    await rig.pool(changes).create("m");
    expect(rig.servers()).toMatchObject([{ status: "ACTIVE", imageId: rig.env.image.id }]);
  });

  it("imageName makes nothing, and the error points to imageID", async () => {
    const rig = await cloudWith({ imageProxy });
    expect((await failureOf(rig.pool().create("m"))).message).toMatch(/imageName: .*image proxy, set imageID/);
    expect(rig.writes()).toEqual([]);
  });
});

it("takes an image for absent only if Nova has a list of images", async () => {
  const rig = await startRig();
  const { message } = await failureOf(rig.pool({ spec: { imageID: crypto.randomUUID() } }).create("m"));
  expect([message, rig.writes()]).toEqual([expect.stringContaining("there is no image"), []]);

  rig.on(/\/images\/detail/, () => new Response("no such API", { status: 404 }));
  expect(await complaints(rig, { spec: { imageID: crypto.randomUUID() } })).toEqual([
    expect.stringMatching(/^warning imageID/),
  ]);
});

describe("where the compute URL ends in /v2", () => {
  async function attachForeignDisk(rig: Rig) {
    const volumeId = await upstreamOn(rig).volume("data", { metadata: {} });
    const url = `${rig.env.endpoints.compute}/servers/${rig.servers()[0].id}/os-volume_attachments`;
    const body = JSON.stringify({ volumeAttachment: { volumeId, delete_on_termination: true } });
    const headers = { "x-auth-token": rig.cloud.token(), "openstack-api-version": "compute 2.79" };
    expect((await rig.cloud.fetch(new Request(url, { method: "POST", headers, body }))).ok).toBe(true);
  }

  it.each(Object.entries(SHAPES))("%s is made and deleted, and a foreign disk survives", async (_, spec) => {
    const rig = await cloudWith({ computePath: "v2" });
    const { providerId } = await rig.pool({ spec }).create("m");
    await attachForeignDisk(rig);
    await rig.pool({ spec }).deleteOwn("m", providerId);
    expect(rig.cloud.inventory()).toEqual({ ...NOTHING, volumes: 1 });
    expect(rig.volumes()).toMatchObject([{ name: "data", status: "available" }]);
  });

  it("a foreign disk that is being detached already is awaited, and survives", async () => {
    const rig = await cloudWith({ computePath: "v2" });
    const { providerId } = await rig.pool().create("m");
    await attachForeignDisk(rig);
    const [[server], [, disk]] = [rig.servers(), rig.volumes()];
    disk.status = "detaching";
    rig.cloud.state().timeline.after(MINUTE, () => {
      server.disks = server.disks.filter(({ volumeId }) => volumeId !== disk.id);
      detachVolume(rig.cloud.state(), disk);
    });
    await rig.pool().deleteOwn("m", providerId);
    expect(rig.sent(/^DELETE .*os-volume_attachments/)).toEqual([]);
    expect(rig.volumes()).toMatchObject([{ name: "data", status: "available" }]);
  });

  it("a volume is kept through a shortage", async () => {
    const rig = await cloudWith({ computePath: "v2" });
    await rig.pool().refuse("m");
    await rig.pool().create("m");
    expect(rig.cloud.tally()["volumes created"]).toBe(1);
  });

  it("a renamed root volume of the driver's survives", async () => {
    const rig = await cloudWith({ computePath: "v2" });
    const { providerId } = await rig.pool().create("m");
    rig.volumes()[0].name = "evidence";
    await rig.pool().deleteOwn("m", providerId);
    expect(rig.cloud.inventory()).toEqual({ ...NOTHING, volumes: 1 });
  });

  it.each<[string, (rig: Rig) => unknown]>([
    ["a renamed root volume of Nova's", (rig) => Object.assign(rig.volumes()[0], { name: "evidence" })],
    [
      "a foreign disk that Nova does not detach",
      (rig) => attachForeignDisk(rig).then(() => Object.assign(rig.servers()[0], { status: "ERROR" })),
    ],
  ])("%s keeps its server, and the error names the cause", async (_, change) => {
    const rig = await cloudWith({ computePath: "v2" });
    const pool = rig.pool({ spec: { rootDiskType: undefined } });
    const { providerId } = await pool.create("m");
    await change(rig);
    const before = rig.cloud.inventory();
    expect((await failureOf(pool.deleteOwn("m", providerId))).message).toContain("drops microversions");
    rig.clock.advance(MINUTE);
    expect(rig.cloud.inventory()).toEqual(before);
  });
});

it.each<[Partial<Settings>, RegExp]>([
  [{ computePath: "v2" }, /2\.67, which Nova drops at .* \/v2/],
  [{ maxComputeVersion: 60 }, /Version 2\.67 is not supported/],
])("check and create refuse a volume type that Nova cannot take with %j", async (settings, cause) => {
  const rig = await cloudWith(settings);
  expect(await complaints(rig, WITH_SERVER)).toEqual([expect.stringMatching(/^fault tags.mcm-driver.root-disk/)]);
  expect((await failureOf(rig.pool(WITH_SERVER).create("m"))).message).toMatch(cause);
  expect(rig.writes()).toEqual([]);
});

describe("rootDiskType in another letter case", () => {
  const spec = { rootDiskType: "LAB-SSD" };

  it.each([[{}], [WITH_SERVER]])("gives that type with %j", async (changes) => {
    const rig = await startRig();
    expect(await complaints(rig, { spec, ...changes })).toEqual([]);
    await rig.pool({ spec, ...changes }).create("m");
    expect(rig.volumes()).toMatchObject([{ type: "lab-ssd" }]);
  });

  it.each([200, 403])("fits the volume that upstream left, if the list of types answers %d", async (status) => {
    const rig = await startRig();
    await upstreamOn(rig).volume("m", { volume_type: spec.rootDiskType });
    if (status === 403) rig.on(/\/types/, () => new Response(null, { status }));
    await rig.pool({ spec }).create("m");
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  });
});

it("a server that Nova goes on showing as DELETED is gone", async () => {
  const rig = await cloudWith({ showsDeleted: true });
  const pool = rig.pool();
  const { providerId } = await pool.create("m");
  const began = rig.clock.now();
  await pool.deleteOwn("m", providerId);
  expect(rig.clock.now() - began).toBeLessThan(MINUTE);
  expect([rig.servers()[0].status, rig.cloud.inventory(), await pool.list()]).toEqual(["DELETED", NOTHING, []]);
  expect((await failureOf(pool.status({ name: "m", providerId }))).code).toBe("NotFound");
  expect((await pool.create("m")).providerId).not.toBe(providerId);
});

describe.each([
  ["the driver's port", {}],
  ["Nova's port", { subnetIDs: [] }],
])("for %s", (_, spec) => {
  it.each<[string, string, (rig: Rig) => unknown]>([
    [
      "securityGroups",
      "port security is off",
      ({ cloud }) => Object.assign(cloud.state().networks[0], { port_security_enabled: false }),
    ],
    [
      "podNetworkCIDRs",
      "allowed-address-pairs",
      ({ cloud }) => cloud.state().settings.extensions.delete("allowed-address-pairs"),
    ],
  ])("check and create refuse %s, naming %s", async (field, cause, change) => {
    const rig = await startRig();
    change(rig);
    const named = expect.stringMatching(new RegExp(`${field}: .*${cause}`));
    expect(await complaints(rig, { spec })).toEqual([named]);
    expect(await failureOf(rig.pool({ spec }).create("m"))).toMatchObject({ code: "InvalidArgument", message: named });
    expect(rig.writes()).toEqual([]);
  });

  it("a network without port security needs no extension for address pairs", async () => {
    const rig = await startRig();
    rig.cloud.state().networks[0].port_security_enabled = false;
    rig.cloud.state().settings.extensions.delete("allowed-address-pairs");
    const securityGroups = "subnetIDs" in spec ? ["default"] : [];
    await rig.pool({ spec: { ...spec, securityGroups } }).create("m");
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  });
});

it("where Neutron has no tags, check warns, and ports are still made, deleted and swept", async () => {
  const rig = await startRig();
  rig.cloud.state().settings.extensions.delete("standard-attr-tag");
  expect(await complaints(rig)).toEqual([expect.stringMatching(/^warning tags: .*standard-attr-tag/)]);
  const pool = rig.pool();
  await pool.refuse("left");
  const { providerId } = await pool.create("m");
  expect(rig.ports().map(({ tags }) => tags)).toEqual([[], []]);
  await pool.deleteOwn("m", providerId);
  await pool.sweep();
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

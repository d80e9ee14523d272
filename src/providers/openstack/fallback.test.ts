import { describe, expect, it } from "vitest";
import {
  type ClassChanges,
  CREATE_SERVER,
  failureOf,
  NOTHING,
  novaError,
  ONE_OF_EACH,
  type Rig,
  startRig,
} from "../../../test/support/openstack-rig.js";
import { SHAPES } from "../../../test/support/upstream-machine.js";
import { MINUTE } from "../../support/clock.js";
import { createController } from "../../support/signals.js";

const TAG = "mcm-driver.fallback-flavors";
const FELL_BACK = "mcm-driver.fell-back-to";
const OWN = "lab.unschedulable";
const MADE_ONCE = { "volumes created": 1, "ports created": 1, "volumes deleted": 0, "ports deleted": 0 };

/** No host fits the class's own flavor, nor g1.4. */
async function startCloud() {
  const rig = await startRig();
  const { flavors } = rig.cloud.state();
  const add = (name: string, changes = {}) =>
    flavors.push({ ...flavors[0], id: crypto.randomUUID(), name, ...changes });
  add("g1.4", { schedulable: false });
  add("SCS-4V-16", { vcpus: 4, ram: 16_384, disk: 0 });
  add("g_c4_m16", { vcpus: 4, ram: 16_384, disk: 5 });
  add("thin", { vcpus: 4, ram: 256 });
  return rig;
}

const listing = (list: string, spec = {}): ClassChanges => ({
  tags: { [TAG]: list },
  spec: { flavorName: OWN, ...spec },
});
const tried = (rig: Rig) =>
  rig
    .sent(CREATE_SERVER)
    .map(({ json }) => rig.cloud.state().flavors.find(({ id }) => id === json.server.flavorRef)?.name);
const faultsOf = async (rig: Rig, changes: ClassChanges) =>
  (await rig.pool(changes).check()).filter(({ level }) => level === "fault");

it.each([
  "g1.4,SCS-4V-16,g_c4_m16",
  "g1.4_or_SCS-4V-16_or_g_c4_m16",
  " g1.4 , SCS-4V-16,",
  `g1.4,,g1.4,${OWN},g1.4,SCS-4V-16`,
])("tries the flavors of %j in turn, on one volume and one port", async (list) => {
  const rig = await startCloud();
  const pool = rig.pool(listing(list));
  expect(await faultsOf(rig, listing(list))).toEqual([]);
  const { providerId } = await pool.create("m");
  expect(tried(rig)).toEqual([OWN, "g1.4", "SCS-4V-16"]);
  expect(rig.servers()).toMatchObject([{ status: "ACTIVE", metadata: { [FELL_BACK]: "SCS-4V-16" } }]);
  expect(rig.cloud.tally()).toMatchObject(MADE_ONCE);
  expect(await rig.driver().metrics()).toMatch(
    /fallback_flavors_total{provider="openstack",.*,flavor="SCS-4V-16"} 1$/m,
  );

  expect(await pool.list()).toMatchObject([{ providerId }]);
  await pool.deleteOwn("m", providerId);
  expect(rig.cloud.inventory()).toEqual(NOTHING);
});

it.each(Object.keys(SHAPES))("falls back with %s", async (shape) => {
  const rig = await startCloud();
  await rig.pool(listing("lab.small", SHAPES[shape])).create("m");
  expect(rig.cloud.inventory()).toEqual({ ...ONE_OF_EACH, volumes: shape === "an image boot" ? 0 : 1 });
});

it.each(["", "SCS-4V-16"])("says nothing of a fallback when the class's own flavor fits, with %j", async (list) => {
  const rig = await startCloud();
  await rig.pool(listing(list, { flavorName: "lab.small" })).create("m");
  expect(tried(rig)).toEqual(["lab.small"]);
  expect(rig.servers()[0].metadata).not.toHaveProperty([FELL_BACK]);
  expect(await rig.driver().metrics()).not.toContain("fallback_flavors_total{");
});

it("is refused when all flavors are, and starts again with the class's own", async () => {
  const rig = await startCloud();
  const call = rig.pool(listing("g1.4,SCS-4V-16", { flavorName: "lab.small" })).call("m");
  rig.cloud.capacity("full");
  expect(await failureOf(rig.provider.createMachine(call))).toMatchObject({
    shortages: [{ resource: "hosts", scope: "zone zone-a" }],
    kept: [{ unused: true }, { unused: true }],
    message: expect.stringContaining("fallback flavor SCS-4V-16, after no host for lab.small, g1.4"),
  });
  expect(rig.servers()).toEqual([]);
  rig.cloud.capacity("free");
  await rig.provider.createMachine(call);
  expect(tried(rig).slice(3)).toEqual(["lab.small"]);
  expect(rig.cloud.tally()).toMatchObject(MADE_ONCE);
});

it.each<[string, (rig: Rig) => unknown, object, string[]]>([
  ["a quota", ({ cloud }) => cloud.quota("cores", 0), { shortages: [{ resource: "cores" }] }, [OWN]],
  [
    "a quota that the first fallback meets",
    ({ cloud }) => cloud.quota("cores", 2),
    { shortages: [{ resource: "cores" }] },
    [OWN, "SCS-4V-16"],
  ],
  ["a disabled zone", ({ cloud }) => cloud.hosts("disabled"), { shortages: [{ resource: "hosts" }] }, [OWN]],
  ["a policy", (rig) => rig.on(CREATE_SERVER, novaError(403, "forbidden", "No.")), { code: "PermissionDenied" }, [OWN]],
  [
    "a request that may have made a server",
    (rig) => rig.on(CREATE_SERVER, novaError(500, "computeFault", "No valid host was found")),
    { outcomeUnknown: true },
    [OWN],
  ],
  [
    "a volume that is renamed meanwhile",
    (rig) =>
      rig.on(/^DELETE .*servers/, (pass) => pass().finally(() => Object.assign(rig.volumes()[0], { name: "mine" }))),
    { kept: [{ kind: "port" }] },
    [OWN],
  ],
])("goes no further after %s", async (_, cause, error, flavors) => {
  const rig = await startCloud();
  cause(rig);
  const call = rig.pool(listing("SCS-4V-16,lab.small")).call("m");
  expect(await failureOf(rig.provider.createMachine(call))).toMatchObject(error);
  expect(tried(rig)).toEqual(flavors);
  expect(rig.cloud.inventory()).toEqual({ ...ONE_OF_EACH, servers: 0 });
});

it("frees the volume between two tries, if Nova gave up the detach", async () => {
  const rig = await startCloud();
  rig.cloud.fail("detach", "on");
  await rig.pool(listing("lab.small")).create("m");
  expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
});

describe("the proof", () => {
  it("ends with a try that reached a host, though the last one found none", async () => {
    const rig = await startCloud();
    rig.cloud.fail("spawn", "on");
    await failureOf(rig.pool(listing("lab.small,g1.4")).create("m"));
    expect(tried(rig)).toEqual([OWN, "lab.small", "g1.4"]);
    await rig.pool().sweep();
    expect(rig.cloud.inventory()).toEqual({ ...NOTHING, volumes: 1 });
  });

  it("does not hold for a volume that a fallback has run on", async () => {
    const rig = await startCloud();
    const { providerId } = await rig.pool(listing("lab.small")).create("m");
    const request = { method: "DELETE", headers: { "x-auth-token": rig.cloud.token() } };
    await rig.cloud.fetch(new Request(`${rig.env.endpoints.compute}/servers/${providerId.split("/").at(-1)}`, request));
    rig.clock.advance(MINUTE);
    await rig.pool().sweep();
    expect(rig.volumes()).toMatchObject([{ status: "available" }]);
  });
});

it("ends with one of each, after whichever write the create is cut off", async () => {
  for (let writes = 1, wasCutOff = true; wasCutOff; writes++) {
    const rig = await startCloud();
    const pool = rig.pool(listing("g1.4,lab.small"));
    const controller = createController();
    let left = writes;
    rig.cloud.intercept(async (request, pass) => {
      controller.signal.throwIfAborted();
      return pass().finally(() => request.method !== "GET" && --left === 0 && controller.abort());
    });
    await rig.provider.createMachine({ ...pool.call("m"), signal: controller.signal }).catch(() => {});
    wasCutOff = controller.signal.aborted;
    rig.cloud.intercept(undefined);
    await pool.create("m");
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
    expect(rig.cloud.tally()).toMatchObject(MADE_ONCE);
    expect(rig.servers()[0].metadata[FELL_BACK]).toBe("lab.small");
  }
});

describe("a flavor that does not exist", () => {
  it("is left out as a fallback, with a warning and no further look-up, and is a fault in a check", async () => {
    const rig = await startCloud();
    const changes = listing("lab.smal,lab.small");
    await rig.pool(changes).create("first");
    rig.forgetRequests();
    await rig.pool(changes).create("second");
    expect(tried(rig)).toEqual([OWN, "lab.small"]);
    expect(rig.sent(/flavors/)).toEqual([]);
    expect(rig.lines.join()).toContain("does not exist, and is left out");
    expect(await faultsOf(rig, changes)).toMatchObject([{ message: expect.stringContaining("did you mean") }]);
  });

  it("is left out though it was remembered", async () => {
    const rig = await startCloud();
    const pool = rig.pool(listing("SCS-4V-16,lab.small"));
    await pool.create("first");
    rig.cloud.state().flavors = rig.cloud.state().flavors.filter(({ name }) => name !== "SCS-4V-16");
    await pool.create("second");
    expect(rig.servers()[1].flavor.name).toBe("lab.small");
    expect(rig.cloud.tally()["volumes created"]).toBe(2);
  });

  it("refuses the class if it is its own, as nothing then shows that a fallback is large enough", async () => {
    const rig = await startCloud();
    const error = await failureOf(rig.pool(listing("lab.small", { flavorName: "absent" })).create("m"));
    expect([error.code, rig.writes()]).toEqual(["ResourceExhausted", []]);
  });
});

it.each([
  ["fewer cores", listing("lab.small", { flavorName: "thin" }), 'fewer cores than "thin" (1 against 4)'],
  ["less memory", listing("lab.small,thin"), "less memory"],
  ["no disk to boot from", listing("SCS-4V-16", SHAPES["an image boot"]), "no disk"],
  ["a disk too small for the image", listing("g_c4_m16", SHAPES["an image boot"]), "the image needs 8"],
])("a tag with %s is a fault before anything is made, and in a check", async (_, changes, text) => {
  const rig = await startCloud();
  rig.cloud.state().images[0].min_disk = 8;
  const { code, message } = await failureOf(rig.pool(changes).create("m"));
  expect([code, rig.writes()]).toEqual(["InvalidArgument", []]);
  for (const part of [TAG, text]) expect(message).toContain(part);
  expect(await faultsOf(rig, changes)).toMatchObject([
    { path: ["providerSpec", "spec", "tags", TAG], message: expect.stringContaining(text) },
  ]);
});

it("refuses five flavors before any request", async () => {
  const rig = await startCloud();
  const { code, message } = await failureOf(rig.pool(listing("a,b,c_or_d,e")).create("m"));
  expect([code, rig.sent()]).toEqual(["InvalidArgument", []]);
  expect(message).toContain(`${TAG}: must list at most 4 flavors`);
});

it("makes nothing for a class whose own root disk is too small for the image", async () => {
  const rig = await startCloud();
  rig.cloud.state().images[0].min_disk = 51;
  expect((await failureOf(rig.pool().create("m"))).message).toContain("rootDiskSize: the root disk has 50 GiB");
  expect(rig.writes()).toEqual([]);
});

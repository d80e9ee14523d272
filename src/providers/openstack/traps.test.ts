/** MCM does not replace a Machine that waits, so nothing that it keeps may be the reason for its waiting. */
import { describe, expect, it } from "vitest";
import {
  bootByHand,
  type ClassChanges,
  failureOf,
  NOTHING,
  ONE_OF_EACH,
  type Rig,
  startRig,
} from "../../../test/support/openstack-rig.js";
import { reserveVolume, reviseVolume } from "../../simulators/openstack/cinder/volumes.js";
import { MINUTE } from "../../support/clock.js";

const LARGER = { spec: { rootDiskSize: 60 } };
const create = (rig: Rig, changes?: ClassChanges) => rig.provider.createMachine(rig.pool(changes).call("m"));
const setStatus = (status: string) => (rig: Rig) => reviseVolume(rig.cloud.state(), rig.volumes()[0], { status });

/** A refused Machine, in a project that has room for its parts and no more. */
async function waiting() {
  const rig = await startRig();
  await rig.pool().refuse("m");
  rig.cloud.quota("volumes", 1);
  rig.cloud.quota("port", 1);
  return rig;
}

describe("under a quota for one Machine", () => {
  it.each<[string, (rig: Rig) => unknown, ClassChanges?]>([
    ["its volume is too small", () => {}, LARGER],
    [
      "its volume is in another zone",
      ({ cloud }) => [cloud.state().zones.push("zone-b"), cloud.state().volumeZones.push("zone-b")],
      { spec: { availabilityZone: "zone-b" } },
    ],
    ["its volume is reserved for no server", (rig) => reserveVolume(rig.cloud.state(), rig.volumes()[0], "gone")],
    ["its port has other security groups", () => {}, { spec: { securityGroups: ["default"] } }],
    [
      "its port names a server that is gone",
      ({ ports }) => Object.assign(ports()[0], { device_id: crypto.randomUUID(), device_owner: "compute:zone-a" }),
    ],
    ["the class now leaves the volume to Nova", () => {}, { tags: { "mcm-driver.root-disk": "with-server" } }],
    ["the class now leaves the port to Nova", () => {}, { spec: { subnetIDs: [] } }],
  ])("it comes up though %s", async (_, change, changes) => {
    const rig = await waiting();
    change(rig);
    await create(rig, changes);
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  });

  it.each<[string, (rig: Rig) => unknown, ClassChanges?]>([
    ["is too small and has booted", bootByHand, LARGER],
    ["has gone into error", setStatus("error")],
    ["has booted, and is now Nova's to make", bootByHand, { tags: { "mcm-driver.root-disk": "with-server" } }],
  ])("it is not told to wait for a volume of its own that %s, so that MCM replaces it", async (_, change, changes) => {
    const rig = await waiting();
    change(rig);
    const [{ id }] = rig.volumes();
    expect(await failureOf(create(rig, changes))).toMatchObject({
      code: "FailedPrecondition",
      message: expect.stringContaining(`the quota is taken by volume ${id}`),
    });
    expect(rig.volumes()).toMatchObject([{ id }]);
    await rig.pool(changes).deleteOwn("m");
    await rig.pool(changes).create("successor");
    expect(rig.cloud.inventory()).toEqual(ONE_OF_EACH);
  });

  it.each<[string, (rig: Rig) => unknown]>([
    ["Cinder cannot delete the volume", setStatus("error_deleting")],
    ["a snapshot holds the volume", ({ volumes }) => Object.assign(volumes()[0], { hasSnapshot: true })],
    ["the volume is smaller than the lack", (rig) => [bootByHand(rig), rig.cloud.quota("gigabytes", 59)]],
  ])("it waits if %s, since its successor would too", async (_, change) => {
    const rig = await waiting();
    change(rig);
    expect((await failureOf(create(rig, LARGER))).code).toBe("ResourceExhausted");
    expect(rig.volumes()).toHaveLength(1);
  });
});

it("replaces a port whose binding Nova says has failed, and keeps the volume", async () => {
  const rig = await waiting();
  const [{ id }] = rig.ports();
  rig.cloud.fail("spawn", "on");
  rig.on(/^GET .*servers\/detail/, (pass) => {
    const fault = rig.servers()[0]?.fault;
    if (fault) fault.message += ` Last exception: Binding failed for port ${id}, please check neutron logs`;
    return pass();
  });
  expect((await failureOf(create(rig))).kept).toMatchObject([{ kind: "volume" }]);
  expect(rig.ports()).toEqual([]);
  rig.cloud.fail("spawn", "off");
  await create(rig);
  expect(rig.cloud.tally()).toMatchObject({ "volumes created": 1, "ports created": 2 });
});

describe.each(["creating", "deleting"])("a volume that is stuck in %s", (status) => {
  it("is waited for at first, and after an hour blocks neither create nor delete", async () => {
    const rig = await startRig();
    await rig.pool().refuse("m");
    setStatus(status)(rig);
    rig.on(/^GET .*volumes\//, (pass) => pass().finally(() => rig.clock.advance(MINUTE)));
    expect((await failureOf(create(rig))).code).toBe("DeadlineExceeded");
    expect(rig.volumes()).toHaveLength(1);

    rig.cloud.intercept(undefined);
    rig.clock.advance(40 * MINUTE);
    const { providerID } = await create(rig);
    expect(rig.cloud.inventory()).toEqual({ ...ONE_OF_EACH, volumes: 2 });
    await rig.pool().deleteOwn("m", providerID);
    expect(rig.volumes()).toMatchObject([{ status }]);

    setStatus("error")(rig);
    await rig.pool().sweep();
    expect(rig.cloud.inventory()).toEqual(NOTHING);
  });
});

/** Which Secrets count as a Machine's request, and when a request may be withdrawn. */
import { describe, expect, it } from "vitest";
import { refusal, startRig } from "../../../test/external/rig.js";

const ID = "metal:///7";
const ANSWER = { "provider-id": ID };
const MACHINE = "external.mcm-driver/machine";

/** m-1 has a request that a service has claimed and answered. */
async function running() {
  const rig = await startRig();
  const { driver, call, request } = rig;
  await expect(driver.createMachine(call())).rejects.toThrow("waiting");
  request().metadata.finalizers = ["example.com/instance"];
  await driver.createMachine(call(ANSWER));
  const writes = () => rig.sent.filter(({ method }) => method !== "GET").length;
  return { ...rig, writes, own: call(ANSWER, { providerId: ID }), byName: call({}, { uid: "" }) };
}

describe.each([
  ["has no labels of the driver's", ({ metadata }) => Object.assign(metadata, { labels: {} })],
  [
    "is a copy of another Machine's request",
    ({ metadata }) => Object.assign(metadata.annotations, { [MACHINE]: "m-2" }),
  ],
  [
    "is a copy of another Machine's request in format version 1",
    ({ metadata, data }) => {
      delete metadata.annotations[MACHINE];
      data.machineName = btoa("m-2");
    },
  ],
])("a Secret with the request's name that %s", (_, change) => {
  it("is not listed, and outlives every create and delete", async () => {
    const { driver, call, own, byName, request, secrets } = await running();
    change(request());
    const before = structuredClone(secrets);
    expect((await driver.listMachines(own)).machines).toEqual([]);
    await expect(driver.createMachine(call({}, { uid: "uid-2" }))).rejects.toThrow("exists, and is not a request");
    expect((await driver.deleteMachine(byName)).report.parts).toEqual([]);
    await expect(driver.deleteMachine(own)).rejects.toMatchObject({
      code: "FailedPrecondition",
      message: expect.stringContaining("its request is lost, and Secret default/default.m-1 is another's"),
    });
    expect(secrets).toEqual(before);
  });
});

describe("a preview", () => {
  it("names the request, and writes nothing", async () => {
    const { driver, own, writes } = await running();
    const before = writes();
    expect((await driver.previewDeleteMachine(own)).report.parts).toMatchObject([{ id: "default.m-1" }]);
    expect(writes()).toBe(before);
  });

  it("fails as the delete does while no service would see the request go", async () => {
    const { driver, byName, request, secrets } = await running();
    delete request().metadata.finalizers;
    const before = structuredClone(secrets);
    for (const call of [driver.previewDeleteMachine, driver.deleteMachine]) {
      await expect(call(byName)).rejects.toThrow("run: kubectl delete secret -n default default.m-1");
    }
    expect(secrets).toEqual(before);
  });
});

describe("a delete", () => {
  it("that is repeated while the service holds the request fails again, and writes nothing more", async () => {
    const { driver, byName, writes, request } = await running();
    await expect(driver.deleteMachine(byName)).rejects.toThrow("remove finalizer");
    const before = writes();
    await expect(driver.deleteMachine(byName)).rejects.toThrow("remove finalizer");
    expect(writes()).toBe(before);
    expect(request().metadata).toHaveProperty("deletionTimestamp");
  });

  it("does not take a Machine object that is gone for the word that the service has been told", async () => {
    const { driver, own, request, intercept } = await running();
    delete request().metadata.finalizers;
    intercept(({ url }) => (url.pathname.includes("/machines/") ? refusal(404, "not found", "machines") : undefined));
    await expect(driver.deleteMachine(own)).rejects.toThrow("no service has been told");
    expect(request().metadata).not.toHaveProperty("deletionTimestamp");
  });
});

it("a create removes the unclaimed request of an earlier Machine of that name, and then publishes its own", async () => {
  const { driver, call, secrets, request } = await startRig();
  await expect(driver.createMachine(call())).rejects.toThrow("waiting");
  const namesake = call({}, { uid: "uid-2" });
  await expect(driver.createMachine(namesake)).rejects.toThrow("had to go first");
  expect(secrets.size).toBe(0);
  await expect(driver.createMachine(namesake)).rejects.toThrow("waiting");
  expect(atob(request().data.machineUID)).toBe("uid-2");
});

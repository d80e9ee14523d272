import { describe, expect, it } from "vitest";
import { refusal, startRig } from "../../../test/external/rig.js";

const ANSWER = { "provider-id": "metal:///7" };
const WAITING = { code: "Unavailable" };

/** A rig in which m-1 has a request that a service has claimed. */
async function claimed() {
  const rig = await startRig();
  await expect(rig.driver.createMachine(rig.call())).rejects.toMatchObject(WAITING);
  rig.request().metadata.finalizers = ["example.com/instance"];
  return rig;
}

describe("a create", () => {
  it("publishes user data and spec, and no other key of the Secret", async () => {
    const { request } = await claimed();
    expect(Object.entries(request().data).map(([key, value]) => [key, atob(value as string)])).toEqual([
      ["machineName", "m-1"],
      ["machineNamespace", "default"],
      ["machineUID", "uid-1"],
      ["providerSpec", '{"rack":7}'],
      ["userData", "join me"],
    ]);
    expect(request().metadata).not.toHaveProperty("ownerReferences");
  });

  it("takes no answer to a request that nobody has claimed", async () => {
    const { driver, call } = await startRig();
    await expect(driver.createMachine(call(ANSWER))).rejects.toThrow("waiting for a service to claim");
  });

  it("renews the user data until the answer, and not after", async () => {
    const { driver, call, request } = await claimed();
    await driver.createMachine(call(ANSWER, {}, { secret: { userData: "second" } }));
    await driver.createMachine(call(ANSWER, {}, { secret: { userData: "third" } }));
    expect(atob(request().data.userData)).toBe("second");
  });

  it("keeps to the first provider ID", async () => {
    const { driver, call } = await claimed();
    await driver.createMachine(call(ANSWER));
    await expect(driver.createMachine(call({ "provider-id": "metal:///8" }))).rejects.toThrow("provider-id: must stay");
  });

  it("takes no hold", async () => {
    const { driver, call } = await claimed();
    const full = call({ "error-code": "ResourceExhausted" });
    await expect(driver.createMachine(full)).rejects.toMatchObject({ code: "ResourceExhausted" });
    await expect(driver.createMachine(call(ANSWER))).resolves.toMatchObject({ providerId: "metal:///7" });
  });

  it("withdraws the request of an earlier Machine of that name, and never adopts it", async () => {
    const { driver, call, request, secrets } = await claimed();
    const namesake = call(ANSWER, { uid: "uid-2" });
    await expect(driver.createMachine(namesake)).rejects.toThrow("remove finalizer example.com/instance");
    expect(request().metadata).toHaveProperty("deletionTimestamp");
    secrets.clear();
    await expect(driver.createMachine(namesake)).rejects.toMatchObject(WAITING);
    expect(atob(request().data.machineUID)).toBe("uid-2");
  });

  it.each([
    ["no Machine object", { uid: "" }, {}, "machine.uid: is required"],
    ["a long class name", {}, { name: "c".repeat(64) }, "machineClass.name: must be at most 63"],
    ["a long Machine name", { name: "m".repeat(250) }, {}, "machine.name: must be at most 245"],
    ["a namespace that is a selector", {}, { namespace: "a,b" }, "machineClass.namespace: must be"],
    ["more than a Secret takes", {}, { secret: { userData: "x".repeat(2 ** 20) } }, "secret.userData: has"],
  ])("is refused for %s, before any request", async (_, machine, ofClass, message) => {
    const { driver, call, sent } = await startRig();
    await expect(driver.createMachine(call({}, machine, ofClass))).rejects.toMatchObject({
      code: "InvalidArgument",
      message: expect.stringContaining(message),
    });
    expect(sent).toEqual([]);
  });

  it.each([
    [refusal(401, "Unauthorized"), "Unauthenticated"],
    [refusal(403, "secrets is forbidden"), "PermissionDenied"],
    [refusal(403, "exceeded quota: few, requested: secrets=1"), "ResourceExhausted"],
    [refusal(404, 'namespaces "default" not found', "namespaces"), "FailedPrecondition"],
    [refusal(500, "etcdserver: leader changed"), "Unavailable"],
  ])("gives %j the code %s", async (reply, code) => {
    const { driver, call, intercept } = await startRig();
    intercept(({ method }) => (method === "POST" ? reply : undefined));
    await expect(driver.createMachine(call())).rejects.toMatchObject({ code });
  });
});

describe("the orphan collector's delete", () => {
  async function listed() {
    const rig = await claimed();
    const { machines } = await rig.driver.listMachines(rig.call());
    const sweep = (providerId = machines[0].providerId) =>
      rig.driver.deleteMachine(rig.call({}, { uid: "", providerId }));
    return { ...rig, sweep };
  }

  it("withdraws a request under its placeholder", async () => {
    const { sweep, request } = await listed();
    await expect(sweep()).rejects.toMatchObject(WAITING);
    expect(request().metadata).toHaveProperty("deletionTimestamp");
  });

  it("does nothing under the placeholder, or another ID, once the request has one", async () => {
    const { driver, call, sweep, request } = await listed();
    await driver.createMachine(call(ANSWER));
    await sweep();
    await sweep("metal:///8");
    expect(request().metadata).not.toHaveProperty("deletionTimestamp");
  });

  it("does nothing if the request changes between the look and the delete", async () => {
    const { sweep, request, intercept } = await listed();
    intercept(({ method }) => {
      if (method === "DELETE") request().metadata.resourceVersion = "2";
      return undefined;
    });
    await expect(sweep()).rejects.toThrow("the object has been modified");
    expect(request().metadata).not.toHaveProperty("deletionTimestamp");
  });

  it("does nothing to a later request of the same name", async () => {
    const { driver, call, sweep, secrets } = await listed();
    secrets.clear();
    await expect(driver.createMachine(call())).rejects.toMatchObject(WAITING);
    await sweep();
    expect(secrets.size).toBe(1);
  });
});

describe("check", () => {
  it("names each missing right, and an absent namespace, and stores nothing", async () => {
    const { driver, call, intercept, secrets } = await startRig({ env: { MCM_DRIVER_EXTERNAL_NAMESPACE: "requests" } });
    const faults = async () => (await driver.checkClass(call())).filter(({ level }) => level === "fault");
    expect(await faults()).toEqual([]);
    expect(secrets.size).toBe(0);

    intercept(({ body, url }) => {
      if (/"verb":"(patch|delete)"/.test(String(body))) return [201, { kind: "Review", status: { allowed: false } }];
      return url.search.includes("dryRun") ? refusal(404, 'namespaces "requests" not found', "namespaces") : undefined;
    });
    expect((await faults()).map(({ message }) => message)).toEqual([
      "logged in, but may not patch, delete Secrets in namespace requests",
      expect.stringContaining('namespaces "requests" not found'),
    ]);
  });
});

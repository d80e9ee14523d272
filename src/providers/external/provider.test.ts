import { describe, expect, it } from "vitest";
import { refusal, startRig } from "../../../test/external/rig.js";

const ANSWER = { "provider-id": "metal:///7" };
const DESTROY = ["external.mcm-driver/destroy"];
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

  it("renews the user data until the answer, and then takes it out for good", async () => {
    const { driver, call, request } = await claimed();
    await expect(driver.createMachine(call({}, {}, { secret: { userData: "second" } }))).rejects.toMatchObject(WAITING);
    expect(atob(request().data.userData)).toBe("second");
    for (const userData of ["third", "fourth"]) {
      await driver.createMachine(call(ANSWER, {}, { secret: { userData } }));
      expect(request().data).not.toHaveProperty("userData");
    }
  });

  it("does not make somebody else's deletion its own order", async () => {
    const { driver, call, request } = await claimed();
    await driver.createMachine(call(ANSWER));
    request().metadata.deletionTimestamp = "2030-01-01T00:00:00Z";
    await expect(driver.createMachine(call(ANSWER))).rejects.toThrow("somebody else is deleting");
    expect(request().metadata.annotations).not.toHaveProperty(DESTROY);
  });

  it("keeps the request of a Machine that was restored with its answer, under a new UID", async () => {
    const { driver, call, request } = await claimed();
    await driver.createMachine(call(ANSWER));
    await expect(driver.createMachine(call(ANSWER, { uid: "uid-2" }))).resolves.toMatchObject({
      providerId: "metal:///7",
    });
    expect(request().metadata).not.toHaveProperty("deletionTimestamp");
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

  it("does nothing if the request changes between the look and the mark", async () => {
    const { sweep, request, intercept } = await listed();
    intercept(({ method }) => {
      if (method !== "GET") request().metadata.resourceVersion = "2";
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

describe("a Machine with a provider ID", () => {
  async function running() {
    const rig = await claimed();
    await rig.driver.createMachine(rig.call(ANSWER));
    const own = (answer = {}) => rig.call({ ...ANSWER, ...answer }, { providerId: "metal:///7" });
    return { ...rig, own, remove: (answer = {}) => rig.driver.deleteMachine(own(answer)) };
  }

  it("is deleted by the mark, and again when the call is repeated with a stale copy of the Machine", async () => {
    const { remove, request, secrets } = await running();
    await expect(remove()).rejects.toThrow("remove finalizer");
    expect(request().metadata.annotations).toHaveProperty(DESTROY, "true");
    secrets.clear();
    for (const _ of ["first", "second"]) await remove();
    expect(secrets.size).toBe(0);
  });

  it("is not deleted while its request is lost, until a service claims the restored one", async () => {
    const { remove, request, secrets } = await running();
    secrets.clear();
    for (const _ of ["first", "second"]) {
      await expect(remove()).rejects.toThrow(
        "kubectl annotate machine -n default m-1 external.mcm-driver/withdrawn=true",
      );
    }
    expect(request().metadata.annotations).not.toHaveProperty(DESTROY);
    request().metadata.finalizers = ["example.com/instance"];
    await expect(remove()).rejects.toThrow("remove finalizer");
    expect(request().metadata.annotations).toHaveProperty(DESTROY, "true");
  });

  it("can be let go by hand", async () => {
    const { remove, secrets } = await running();
    secrets.clear();
    await expect(remove()).rejects.toMatchObject(WAITING);
    await remove({ withdrawn: "true" });
    expect(secrets.size).toBe(0);
  });

  it("gets its request back with a status, without user data or the labels by which a service would build", async () => {
    const { driver, own, request, secrets } = await running();
    secrets.clear();
    await driver.getMachineStatus(own());
    expect(Object.keys(request().data)).toEqual(["machineName", "machineNamespace", "machineUID", "providerSpec"]);
    expect(request()).toMatchObject({ type: "external.mcm-driver/restored-request" });
    expect(Object.keys(request().metadata.labels).join()).not.toMatch(/\/(class|namespace)/);
    expect((await driver.listMachines(own())).machines).toEqual([
      { name: "m-1", providerId: "metal:///7", leftover: false },
    ]);
  });

  it("has its status while the API server fails", async () => {
    const { driver, own, intercept } = await running();
    intercept(() => refusal(403, "secrets is forbidden"));
    await expect(driver.getMachineStatus(own())).resolves.toMatchObject({ providerId: "metal:///7" });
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
      expect.stringContaining("may not get and patch Machines in namespace default"),
      expect.stringContaining('namespaces "requests" not found'),
    ]);
  });

  it.each([
    [{}, 1],
    [{ MCM_DRIVER_EXTERNAL_NAMESPACE: "default" }, 1],
    [{ MCM_DRIVER_EXTERNAL_NAMESPACE: "requests" }, 0],
  ])("with %j, warns %i times of requests beside the credentials", async (env, count) => {
    const { driver, call } = await startRig({ env });
    const warnings = (await driver.checkClass(call())).filter(({ level }) => level === "warning");
    expect(warnings).toEqual(
      Array(count).fill(expect.objectContaining({ message: expect.stringContaining("can read all its credentials") })),
    );
  });
});

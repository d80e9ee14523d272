import { describe, expect, it } from "vitest";
import { startStubDriver, stubClass } from "../../test/support/stub-provider.js";
import { requestFor } from "../conformance/requests.js";
import { DriverError } from "../kit/errors.js";
import { outOf } from "../kit/parts.js";
import { MINUTE, systemClock } from "../support/clock.js";

const request = requestFor(stubClass, "m");
const withSpec = (providerSpec: Record<string, unknown>, name = "m") =>
  requestFor({ ...stubClass, providerSpec }, name);
const invalid = (text: string) => ({ code: "InvalidArgument", message: expect.stringContaining(text) });

describe("bad input", () => {
  it("names a wrong provider and the nearest one, and loads none", async () => {
    const { driver, load } = startStubDriver();
    await expect(driver.createMachine(requestFor({ ...stubClass, provider: "stub" }, "m"))).rejects.toMatchObject(
      invalid('provider: must be one of Stub (did you mean "Stub"?)'),
    );
    expect(load).not.toHaveBeenCalled();
  });

  it("names every fault of name, spec and class tags in one error, before the provider runs", async () => {
    const { driver, provider } = startStubDriver();
    const tags = { "mcm-driver.resource-exhausted-retry": "-5m", "MCM-Driver.resource-exhausted-retry": "5m" };
    const { code, message } = await driver.createMachine(withSpec({ tags }, "Not_A_Name")).catch((error) => error);
    expect([code, ...message.split("; ")]).toEqual([
      "InvalidArgument",
      expect.stringMatching(/^machine.name: must be lower-case/),
      "providerSpec.size: is required",
      expect.stringMatching(/^providerSpec.tags.mcm-driver.resource-exhausted-retry: must be a Go duration/),
      expect.stringMatching(/^providerSpec.tags.MCM-Driver.*did you mean "mcm-driver.resource-exhausted-retry"/),
    ]);
    expect(provider.createMachine).not.toHaveBeenCalled();
  });

  it("blocks no delete, status or list", async () => {
    const { driver } = startStubDriver();
    const stale = withSpec({ gone: true, tags: { "mcm-driver.resource-exhausted-retry": "soon" } });
    await expect(driver.deleteMachine(stale)).resolves.toEqual({ report: { parts: [], warnings: [] } });
    await expect(driver.getMachineStatus(stale)).resolves.toMatchObject({ providerId: "stub:///1" });
    await expect(driver.listMachines(stale)).resolves.toEqual({ machines: [], warnings: [] });
  });

  it.each([
    ["", "must be a JSON object"],
    ["[]", "must be a JSON object"],
    ['{"password": hush', "must be a JSON object"],
    [`${'{"a":'.repeat(33)}1${"}".repeat(33)}`, "nests deeper than 32 levels"],
    [JSON.stringify({ a: Array(9999).fill(1) }), "has more than 10000 values"],
    ["{}".padEnd(2 ** 20 + 1), "has 1048577 bytes; the limit is 1 MiB"],
  ])("refuses unreadable providerSpec %#", async (text, message) => {
    const machineClass = { ...request.machineClass, providerSpec: Buffer.from(text) };
    await expect(startStubDriver().driver.deleteMachine({ ...request, machineClass })).rejects.toMatchObject({
      code: "InvalidArgument",
      message: `providerSpec: ${message}`,
    });
  });

  it("takes a Secret of 2 MiB and no more", async () => {
    const { driver } = startStubDriver();
    const sized = (bytes: number) => requestFor({ ...stubClass, secret: { k: "x".repeat(bytes - 1) } }, "m");
    await expect(driver.createMachine(sized(2 ** 21))).resolves.toMatchObject({ nodeName: "node-1" });
    await expect(driver.createMachine(sized(2 ** 21 + 1))).rejects.toMatchObject(invalid("the limit is 2 MiB"));
  });

  it("refuses a delete with no name, and an empty request", async () => {
    const { driver, provider } = startStubDriver();
    await expect(driver.deleteMachine(requestFor(stubClass))).rejects.toMatchObject(invalid("machine.name"));
    await expect(driver.deleteMachine({})).rejects.toMatchObject(invalid("provider"));
    expect(provider.deleteMachine).not.toHaveBeenCalled();
  });
});

describe("GetMachineStatus", () => {
  it.each([
    ["absent", { providerId: "stub:///1" }, "NotFound"],
    ["unfinished", {}, "NotFound"],
    ["unfinished", { providerId: "stub:///1" }, "FailedPrecondition"],
    ["unfinished", { providerId: "stub:///1", deleting: true }, "NotFound"],
  ] as const)("of an %s machine with %j is %s", async (state, machine, code) => {
    const { driver, provider } = startStubDriver();
    provider.getMachineStatus.mockResolvedValue({ state, reason: "it is stopped" });
    const call = driver.getMachineStatus(requestFor(stubClass, { name: "m", ...machine }));
    await expect(call).rejects.toMatchObject({ code });
  });
});

it("answers InitializeMachine from the request", async () => {
  const machine = { name: "m", providerId: "stub:///7", labels: { node: "node-7" } };
  expect(await startStubDriver().driver.initializeMachine(requestFor(stubClass, machine))).toEqual({
    providerId: "stub:///7",
    nodeName: "node-7",
  });
});

it("gives volume IDs in order, skips other kinds, and loads no provider", async () => {
  const { driver, load } = startStubDriver();
  const ask = (...specs: string[]) => driver.getVolumeIDs({ pvSpecs: specs.map((spec) => Buffer.from(spec)) });
  expect(await ask('{"stubVolume":"b"}', '{"nfs":{}}', '{"stubVolume":"a"}')).toEqual({ volumeIds: ["b", "a"] });
  await expect(ask("{}", "7")).rejects.toMatchObject(invalid("pvSpecs[1]: must be a JSON object"));
  expect(load).not.toHaveBeenCalled();
});

it("keeps secrets out of errors, findings and logs, even when a provider lets them through", async () => {
  const { driver, provider, lines } = startStubDriver();
  const echo = `${stubClass.secret.password} and ${btoa(stubClass.secret.userData)}`;
  provider.createMachine.mockRejectedValue(new Error(echo));
  provider.check.mockResolvedValue([{ level: "fault", path: [], message: echo }]);
  const message = "(redacted) and (redacted)";
  await expect(driver.createMachine(request)).rejects.toMatchObject({ code: "Internal", message });
  expect(await driver.checkClass(request)).toMatchObject([{ message }]);
  expect(JSON.parse(lines[0])).toMatchObject({
    operation: "create_machine",
    class: "pool-a",
    machine: "m",
    msg: message,
  });
  expect(lines.join()).not.toContain(stubClass.secret.password);
});

it.each([
  ["Unavailable", "rate limit: clash, Not Found"],
  ["InvalidArgument", "Too Many Requests: Conflict, NotFound"],
] as const)("leaves Gardener's final phrases only in a final error: %s", async (code, message) => {
  const { driver, provider } = startStubDriver();
  provider.createMachine.mockRejectedValue(new DriverError(code, "Too Many Requests: Conflict, NotFound"));
  await expect(driver.createMachine(request)).rejects.toMatchObject({ code, message });
});

it("never holds a provider that opts out, and knows no period tag for it", async () => {
  const { driver, provider } = startStubDriver({ holdsOnShortage: false });
  provider.createMachine.mockRejectedValueOnce(new DriverError([{ resource: "hosts", scope: "zone a" }], "full"));
  await expect(driver.createMachine(request)).rejects.toMatchObject({ code: "ResourceExhausted", message: "full" });
  await expect(driver.createMachine(request)).resolves.toMatchObject({ providerId: "stub:///1" });
  const tagged = withSpec({ size: 1, tags: { "mcm-driver.resource-exhausted-retry": "5m" } });
  await expect(driver.createMachine(tagged)).rejects.toMatchObject(invalid("is not a known field"));
});

it.each([
  { facts: {}, outcomeUnknown: false, pauseMs: 10_000 },
  { facts: { holdsOnShortage: false }, outcomeUnknown: false, pauseMs: 10_000 },
  { facts: { createReturnsEarly: true }, outcomeUnknown: true, pauseMs: 10_000 },
  { facts: { createReturnsEarly: true }, outcomeUnknown: false, pauseMs: 0 },
])(
  "gives a write that may still land 10 s before it deletes by name: %j",
  async ({ facts, outcomeUnknown, pauseMs }) => {
    const { driver, provider, clock } = startStubDriver(facts);
    provider.createMachine.mockRejectedValue(
      new DriverError("Unavailable", "the connection broke", { outcomeUnknown }),
    );
    await expect(driver.createMachine(request)).rejects.toMatchObject({ code: "Unavailable" });
    const cutOffAt = clock.now();
    let deletedAt = 0;
    provider.deleteMachine.mockImplementation(async () => {
      deletedAt = clock.now();
      return { parts: [] };
    });
    await driver.deleteMachine(request);
    expect(deletedAt - cutOffAt).toBe(pauseMs);
  },
);

describe("a delete by provider ID", () => {
  const machine = { name: "m-1", providerId: "stub:///1" };

  async function pauseBeforeDelete({ driver, provider, clock }, creationTime?: Date) {
    const began = clock.now();
    let deletedAt = 0;
    provider.deleteMachine.mockImplementationOnce(async () => {
      deletedAt = clock.now();
      return { parts: [] };
    });
    await driver.deleteMachine(requestFor(stubClass, { ...machine, creationTime }));
    return deletedAt - began;
  }

  it.each([
    { reusesIDs: true, ageMs: 1000, pauseMs: 10_000 },
    { reusesIDs: true, ageMs: undefined, pauseMs: 10_000 },
    { reusesIDs: true, ageMs: 0, pauseMs: 0 },
    { reusesIDs: false, ageMs: 1000, pauseMs: 0 },
  ])("waits for the last driver's writes only where IDs are reused: %j", async ({ reusesIDs, ageMs, pauseMs }) => {
    const rig = startStubDriver({ reusesIDs });
    const creationTime = ageMs === undefined ? undefined : new Date(rig.clock.now() - ageMs);
    expect(await pauseBeforeDelete(rig, creationTime)).toBe(pauseMs);
  });

  it.each([
    { outcomeUnknown: true, pauseMs: 10_000 },
    { outcomeUnknown: false, pauseMs: 0 },
  ])("does not overtake its own write that may still land: %j", async ({ outcomeUnknown, pauseMs }) => {
    const rig = startStubDriver({ reusesIDs: true });
    rig.clock.advance(60_000);
    const creationTime = new Date(rig.clock.now());
    rig.provider.deleteMachine.mockRejectedValueOnce(new DriverError("Unavailable", "broken", { outcomeUnknown }));
    await expect(rig.driver.deleteMachine(requestFor(stubClass, { ...machine, creationTime }))).rejects.toThrow(
      "broken",
    );
    expect(await pauseBeforeDelete(rig, creationTime)).toBe(pauseMs);
  });
});

it("ends running, queued and later calls with Unavailable when it closes", async () => {
  const { driver, provider } = startStubDriver();
  provider.createMachine.mockImplementation(({ signal }) => systemClock.sleep(10 * MINUTE, signal));
  const calls = Promise.allSettled([driver.createMachine(request), driver.deleteMachine(request)]);
  await expect.poll(() => provider.createMachine.mock.calls.length, { timeout: 60_000 }).toBe(1);
  await driver.close();
  const ended = [...(await calls), ...(await Promise.allSettled([driver.listMachines(request)]))];
  expect(ended.map(({ reason }) => reason.code)).toEqual(["Unavailable", "Unavailable", "Unavailable"]);
  expect(provider.deleteMachine).not.toHaveBeenCalled();
  expect(provider.close).toHaveBeenCalledOnce();
});

it("does not tell a Machine to wait that something other than room stands in the way of", async () => {
  const { driver, provider } = startStubDriver();
  const create = (name: string) => driver.createMachine(requestFor(stubClass, name)).catch((error) => error);
  const trapped = new DriverError("FailedPrecondition", "its own volume takes the quota");
  provider.createMachine.mockRejectedValueOnce(trapped).mockRejectedValueOnce(new DriverError(outOf("hosts"), "full"));
  provider.createMachine.mockRejectedValueOnce(trapped);
  const answers = [await create("trapped"), await create("refused"), await create("trapped"), await create("new")];
  expect(answers.map(({ wait }) => wait)).toEqual([undefined, "refused", undefined, "held"]);
  expect(answers[2].code).toBe("FailedPrecondition");
});

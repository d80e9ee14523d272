/** When the driver still believes that a refused Machine keeps something, and how a release ends. */
import { expect, it } from "vitest";
import { useManualClock } from "../../test/support/manual-clock.js";
import { startStubDriver, stubClass } from "../../test/support/stub-provider.js";
import { requestFor } from "../conformance/requests.js";
import { DriverError } from "../kit/errors.js";
import { outOf } from "../kit/parts.js";
import { MINUTE } from "../support/clock.js";
import { abortable } from "../support/signals.js";
import { RELEASE_DEADLINE_MS } from "./release.js";

type Stub = ReturnType<typeof startStubDriver>;

const waiting = requestFor(stubClass, "waiting");

const volume = {
  kind: "volume",
  id: "v",
  uses: [{ resource: "volumes", scope: "project p", amount: 1 }],
  unused: true,
};
const noVolume = { resource: "volumes", scope: "project p" };

async function releasesAfter(
  event: (stub: Stub) => Promise<unknown>,
  kept = volume,
  shortage = noVolume,
  secret = stubClass.secret,
) {
  const stub = startStubDriver();
  const { driver, provider, clock } = stub;
  provider.releaseKept.mockResolvedValue([kept]);
  provider.createMachine.mockRejectedValueOnce(new DriverError(outOf("hosts"), "no host", { kept: [kept] }));
  await expect(driver.createMachine(waiting)).rejects.toThrow("no host");
  clock.advance(10 * MINUTE);
  await event(stub);

  provider.createMachine.mockRejectedValueOnce(new DriverError([shortage], "quota"));
  await driver.createMachine(requestFor({ ...stubClass, name: "other", secret }, "hungry")).catch(() => {});
  return provider.releaseKept.mock.calls.length;
}

it("releases what a Machine keeps that only waits", async () => {
  expect(await releasesAfter(async () => {})).toBe(1);
});

it.each<[string, (stub: Stub) => Promise<unknown>]>([
  [
    "a status has found it finished",
    async ({ driver, provider }) => {
      // While its class is held, the cloud is not asked.
      await driver.createMachine(requestFor(stubClass, { name: "sibling", providerId: "stub:///2" }));
      await driver.getMachineStatus(waiting);
      provider.createMachine.mockRejectedValueOnce(new DriverError(outOf("hosts"), "no host"));
      await expect(driver.createMachine(requestFor(stubClass, "third"))).rejects.toThrow("no host");
    },
  ],
  [
    "a call has shown its provider ID",
    ({ driver, provider }) => {
      provider.getMachineStatus.mockResolvedValueOnce({ state: "unfinished", reason: "it is stopped" });
      const request = requestFor(stubClass, { name: "waiting", providerId: "stub:///1" });
      return expect(driver.getMachineStatus(request)).rejects.toThrow("stopped");
    },
  ],
  [
    "an attempt has ended with an unknown outcome",
    ({ driver, provider }) => {
      provider.createMachine.mockRejectedValueOnce(new DriverError("Unavailable", "the answer was lost"));
      return expect(driver.createMachine(waiting)).rejects.toThrow("lost");
    },
  ],
])("releases nothing once %s", async (_, event) => {
  expect(await releasesAfter(event)).toBe(0);
});

it.each([
  ["another resource", volume, { ...noVolume, resource: "ports" }],
  ["another project's quota", volume, { ...noVolume, scope: "project q" }],
  ["what a part takes that may hold data", { ...volume, unused: false }, noVolume],
])("releases nothing for a shortage of %s", async (_, kept, shortage) => {
  expect(await releasesAfter(async () => {}, kept, shortage)).toBe(0);
});

it("releases nothing in another cloud, whose scope has the same name", async () => {
  expect(await releasesAfter(async () => {}, volume, noVolume, { ...stubClass.secret, cloud: "other" })).toBe(0);
});

it("gives the write of a release that was cut off 10 s to land, before its Machine is deleted", async () => {
  let stub: Stub;
  await releasesAfter(async (started) => {
    stub = started;
    stub.provider.releaseKept.mockRejectedValue(new DriverError("Unavailable", "lost", { outcomeUnknown: true }));
  });
  const cutOffAt = stub.clock.now();
  await stub.driver.deleteMachine(waiting);
  expect(stub.clock.now() - cutOffAt).toBe(10_000);
});

it("ends a release that hangs at its deadline, and blocks no other create meanwhile", async () => {
  const clock = useManualClock();
  const { driver, provider } = startStubDriver({}, { clock });
  provider.releaseKept.mockImplementation(({ signal }) => abortable(new Promise(() => {}), signal));
  provider.createMachine.mockRejectedValueOnce(new DriverError(outOf("hosts"), "no host", { kept: [volume] }));
  await expect(driver.createMachine(waiting)).rejects.toThrow("no host");

  provider.createMachine.mockRejectedValueOnce(new DriverError([noVolume], "quota"));
  const hungry = expect(driver.createMachine(requestFor({ ...stubClass, name: "other" }, "hungry"))).rejects;
  await clock.advance(RELEASE_DEADLINE_MS - 1);
  await driver.createMachine(requestFor({ ...stubClass, name: "third" }, "unconcerned"));
  const [[{ signal }]] = provider.releaseKept.mock.calls;
  expect(signal.aborted).toBe(false);
  await Promise.all([clock.advance(1), hungry.toThrow("quota")]);
  expect(signal.aborted).toBe(true);
});

it("gives a Machine that keeps a disk the port of a sibling that has none, and never the other way round", async () => {
  const { driver, provider, clock } = startStubDriver();
  const noPort = { resource: "ports", scope: "project p" };
  const port = { kind: "port", id: "p", uses: [{ ...noPort, amount: 1 }], unused: true };
  provider.releaseKept.mockImplementation(async (_, parts) => parts);
  async function attempt(name: string, shortage, kept) {
    clock.advance(10 * MINUTE);
    provider.createMachine.mockRejectedValueOnce(new DriverError([shortage], "quota", { kept: [kept] }));
    return driver.createMachine(requestFor(stubClass, name)).catch(({ message }) => message);
  }
  expect([await attempt("senior", noPort, volume), await attempt("junior", noVolume, port)]).toEqual([
    "quota",
    "quota",
  ]);
  expect(await attempt("senior", noPort, volume)).toMatchObject({ providerId: "stub:///1" });
  expect(provider.releaseKept.mock.calls).toMatchObject([[{ machine: { name: "junior" } }, [port]]]);
});

it("stops releasing after four rounds for a create that stays short of quota", async () => {
  const { driver, provider } = startStubDriver();
  provider.releaseKept.mockImplementation(async (_, parts) => parts);
  for (const name of ["a", "b", "c", "d", "e", "f"]) {
    const kept = [{ ...volume, id: name }];
    provider.createMachine.mockRejectedValueOnce(new DriverError(outOf("hosts"), "no host", { kept }));
    await expect(driver.createMachine(requestFor({ ...stubClass, name }, name))).rejects.toThrow("no host");
  }
  provider.createMachine.mockRejectedValue(new DriverError([noVolume], "quota"));
  await expect(driver.createMachine(requestFor(stubClass, "hungry"))).rejects.toThrow("quota");
  expect(provider.releaseKept).toHaveBeenCalledTimes(4);
});

/** When the driver still believes that a refused Machine keeps something. */
import { expect, it } from "vitest";
import { requestFor } from "../../test/support/requests.js";
import { startStubDriver, stubClass } from "../../test/support/stub-provider.js";
import { DriverError } from "../kit/errors.js";
import { outOf } from "../kit/parts.js";
import { MINUTE } from "../support/clock.js";

type Stub = ReturnType<typeof startStubDriver>;

const waiting = requestFor(stubClass, "waiting");

const volume = {
  kind: "volume",
  id: "v",
  uses: [{ resource: "volumes", scope: "project p", amount: 1 }],
  unused: true,
};
const noVolume = { resource: "volumes", scope: "project p" };

async function releasesAfter(event: (stub: Stub) => Promise<unknown>, kept = volume, shortage = noVolume) {
  const stub = startStubDriver();
  const { driver, provider, clock } = stub;
  provider.releaseKept.mockResolvedValue([kept]);
  provider.createMachine.mockRejectedValueOnce(new DriverError(outOf("hosts"), "no host", { kept: [kept] }));
  await expect(driver.createMachine(waiting)).rejects.toThrow("no host");
  clock.advance(10 * MINUTE);
  await event(stub);

  provider.createMachine.mockRejectedValueOnce(new DriverError([shortage], "quota"));
  await driver.createMachine(requestFor({ ...stubClass, name: "other" }, "hungry")).catch(() => {});
  return provider.releaseKept.mock.calls.length;
}

it("releases what a Machine keeps that only waits", async () => {
  expect(await releasesAfter(async () => {})).toBe(1);
});

it.each<[string, (stub: Stub) => Promise<unknown>]>([
  ["a status has found it finished", ({ driver }) => driver.getMachineStatus(waiting)],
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

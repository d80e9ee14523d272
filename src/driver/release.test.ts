/** When the driver still believes that a refused Machine keeps something. */
import { expect, it, vi } from "vitest";
import { requestFor } from "../../test/support/requests.js";
import { startStubDriver, stubClass } from "../../test/support/stub-provider.js";
import { MINUTE } from "../support/clock.js";
import { DriverError } from "./errors.js";

type Stub = ReturnType<typeof startStubDriver>;

const waiting = requestFor(stubClass, "waiting");

async function releasesAfter(event: (stub: Stub) => Promise<unknown>) {
  const stub = startStubDriver();
  const { driver, provider, clock } = stub;
  const releaseKept = vi.fn(async () => true);
  Object.assign(provider, { releaseKept });
  provider.createMachine.mockRejectedValueOnce(new DriverError("ResourceExhausted", "no host"));
  await expect(driver.createMachine(waiting)).rejects.toThrow("no host");
  clock.advance(10 * MINUTE);
  await event(stub);

  provider.createMachine.mockRejectedValueOnce(new DriverError("ResourceExhausted", "quota", { reclaimable: true }));
  await driver.createMachine(requestFor({ ...stubClass, name: "other" }, "hungry")).catch(() => {});
  return releaseKept.mock.calls.length;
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

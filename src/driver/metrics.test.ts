import { expect, it } from "vitest";
import { requestFor } from "../../test/support/requests.js";
import { startStubDriver, stubClass } from "../../test/support/stub-provider.js";
import { DriverError } from "../kit/errors.js";
import { createMetrics } from "./metrics.js";

it("counts requests under upstream's names, where a 404 is no failure", async () => {
  const metrics = createMetrics({ heldClasses: () => [], unprovenParts: () => [] });
  for (const status of [200, 404, 503, undefined]) metrics.cloudRequest("p", { service: "nova", status, seconds: 2 });
  expect((await metrics.registry.metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      'mcm_cloud_api_requests_total{provider="p",service="nova"} 4',
      'mcm_cloud_api_requests_failed_total{provider="p",service="nova"} 2',
      'mcm_cloud_api_api_request_duration_seconds_sum{provider="p",service="nova"} 4',
    ]),
  );
});

it("shows a hold while it lasts, and the creates that it answered", async () => {
  const { driver, provider } = startStubDriver();
  const request = requestFor(stubClass, "m");
  provider.createMachine.mockRejectedValue(new DriverError([{ resource: "hosts", scope: "zone a" }], "full"));
  await Promise.allSettled([1, 2, 3].map(() => driver.createMachine(request)));
  expect((await driver.metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      'mcm_driver_classes_on_hold{provider="stub"} 1',
      'mcm_driver_held_creates_total{provider="stub"} 2',
      'mcm_cloud_api_driver_requests_failed_total{provider="stub",operation="create_machine",error_code="ResourceExhausted"} 3',
    ]),
  );
  await driver.deleteMachine(request);
  expect(await driver.metrics()).toContain('mcm_driver_classes_on_hold{provider="stub"} 0');
});

it("makes no label of a provider's name that it does not know", async () => {
  const { driver } = startStubDriver();
  await driver.listMachines(requestFor({ ...stubClass, provider: "Typo" })).catch(() => {});
  expect(await driver.metrics()).toContain(
    '{provider="unknown",operation="list_machine",error_code="InvalidArgument"} 1',
  );
});

it("times GetVolumeIDs under the provider in use", async () => {
  const { driver } = startStubDriver();
  await driver.listMachines(requestFor(stubClass));
  await driver.getVolumeIDs({ pvSpecs: [] });
  expect(await driver.metrics()).toContain('seconds_count{provider="stub",operation="get_volume_ids"} 1');
});

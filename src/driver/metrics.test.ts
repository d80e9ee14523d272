import { expect, it } from "vitest";
import { startStubDriver, stubClass } from "../../test/support/stub-provider.js";
import { requestFor } from "../conformance/requests.js";
import { DriverError } from "../kit/errors.js";
import { MINUTE, SECOND, systemClock } from "../support/clock.js";
import { CapacityHold } from "./hold.js";
import { Leftovers } from "./leftovers.js";
import { createMetrics } from "./metrics.js";

it("counts requests under upstream's names, where a 404 is no failure", async () => {
  const metrics = createMetrics(systemClock, new CapacityHold(), new Leftovers(systemClock));
  for (const status of [200, 404, 503, undefined]) metrics.cloudRequest("p", { service: "nova", status, seconds: 2 });
  expect((await metrics.registry.metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      'mcm_cloud_api_requests_total{provider="p",service="nova"} 4',
      'mcm_cloud_api_requests_failed_total{provider="p",service="nova"} 2',
      'mcm_cloud_api_api_request_duration_seconds_sum{provider="p",service="nova"} 4',
    ]),
  );
});

const volume = (id: string, more = {}) => ({
  kind: "volume",
  id,
  uses: [{ resource: "storage", scope: "project", amount: 50 }],
  unused: true,
  ...more,
});

/** A class's series, without their prefix and the class's own labels. */
async function seriesOf(driver, name = "pool-a") {
  const labels = `provider="stub",class_namespace="default",class="${name}"`;
  const lines = (await driver.metrics()).split("\n").filter((line) => line.includes(labels));
  return lines.map((line) => line.replace("mcm_driver_", "").replace(labels, "").replace("{}", "").replace("{,", "{"));
}

it("shows a class's hold while it lasts, and what it has cost", async () => {
  const { driver, provider, clock } = startStubDriver();
  const began = clock.now() / SECOND;
  const create = (name: string, className = "pool-a") =>
    driver.createMachine(requestFor({ ...stubClass, name: className }, name)).catch(() => {});
  const succeed = provider.createMachine.getMockImplementation();
  provider.createMachine.mockImplementation(async ({ machine, made }) => {
    made("volume");
    throw new DriverError([{ resource: "hosts", scope: "zone a" }], "full", { kept: [volume(machine.name)] });
  });
  await Promise.all(["a", "b"].map((name) => create(name)));
  clock.advance(MINUTE);
  await create("c");
  expect(await seriesOf(driver)).toEqual([
    "held_creates_total 1",
    'resources_made_total{resource="volume"} 2',
    "classes_on_hold 1",
    "waiting_machines 3",
    `hold_start_time_seconds ${began}`,
    `hold_next_attempt_time_seconds ${began + 600}`,
    'hold_shortage{resource="hosts"} 1',
    'kept_parts{resource="volume"} 2',
    `kept_storage_bytes ${100 * 2 ** 30}`,
  ]);
  expect(await driver.metrics()).toContain(
    'mcm_cloud_api_driver_requests_failed_total{provider="stub",operation="create_machine",error_code="ResourceExhausted"} 3',
  );

  provider.releaseKept.mockImplementation(async (_, parts) => [...parts]);
  provider.createMachine.mockImplementation(succeed);
  provider.createMachine.mockRejectedValueOnce(new DriverError([{ ...volume("").uses[0], amount: 1 }], "quota"));
  await create("hungry", "pool-b");
  expect(await seriesOf(driver)).toEqual(
    expect.arrayContaining(['resources_released_total{resource="volume"} 1', 'kept_parts{resource="volume"} 1']),
  );
  expect(await seriesOf(driver, "pool-b")).toEqual(["classes_on_hold 0", "waiting_machines 0"]);

  for (const name of ["a", "b", "c"]) await driver.deleteMachine(requestFor(stubClass, name));
  const gauges = (await seriesOf(driver)).filter((line) => !line.includes("_total"));
  expect(gauges).toEqual(["classes_on_hold 0", "waiting_machines 0"]);
});

it("forgets the series of a class that is no longer called, and keeps those of one that is only listed", async () => {
  const { driver, provider, clock } = startStubDriver();
  provider.createMachine.mockImplementation(async ({ reused }) => {
    reused("port");
    return { providerID: "stub:///1", nodeName: "n", addresses: [] };
  });
  for (const name of ["pool-a", "pool-b"]) await driver.createMachine(requestFor({ ...stubClass, name }, name));
  for (let pass = 0; pass < 7; pass++) {
    clock.advance(30 * MINUTE);
    await driver.listMachines(requestFor(stubClass));
  }
  expect(await seriesOf(driver)).toContain('resources_reused_total{resource="port"} 1');
  expect(await driver.metrics()).not.toContain("pool-b");
});

it("counts what the orphan collector has swept, and what it cannot, for as long as that is there", async () => {
  const { driver, provider } = startStubDriver();
  const sweep = (providerId: string, more = {}) =>
    driver.deleteMachine(requestFor(stubClass, { name: "m", providerId, ...more })).catch(() => {});
  async function stuckAfterListing(...ids: string[]) {
    const machines = ids.map((providerID) => ({ providerID, name: "m", leftover: true }));
    provider.listMachines.mockResolvedValue({ machines, parts: [volume("unproven", { stays: "no proof" })] });
    await driver.listMachines(requestFor(stubClass));
    return /^mcm_driver_stuck_leftovers{provider="stub"} (\d+)$/m.exec(await driver.metrics())?.[1];
  }
  expect(await stuckAfterListing("goes", "refused", "fails")).toBe("0");

  provider.deleteMachine.mockResolvedValue({ parts: [volume("1"), volume("unproven", { stays: "no proof" })] });
  await sweep("own", { uid: "1" });
  await sweep("goes");
  provider.deleteMachine.mockResolvedValueOnce({ parts: [volume("2", { stays: "it has a snapshot" })] });
  await sweep("refused");
  provider.deleteMachine.mockRejectedValueOnce(new DriverError("Internal", "broken"));
  await sweep("fails");
  expect(await seriesOf(driver)).toContain('resources_swept_total{resource="volume"} 1');
  expect(await stuckAfterListing("goes", "refused", "fails")).toBe("2");

  await sweep("fails");
  expect(await stuckAfterListing("refused", "fails")).toBe("1");
  expect(await stuckAfterListing()).toBe("0");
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

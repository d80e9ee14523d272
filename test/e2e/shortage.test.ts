/** A shortage on a real OpenStack as its operator sees it, under Gardener's arguments and rights. */
import { beforeAll, expect, inject, it, onTestFinished } from "vitest";
import { objects, run as runCommand } from "../cli/command.js";
import { openLab } from "../lab/openstack.js";
import { kubectl } from "./support/cluster.js";
import { grantGardenersRights } from "./support/gardener-rights.js";
import { takeTurn } from "./support/lab-turn.js";
import { nameOf } from "./support/machines.js";
import { metric } from "./support/metrics.js";
import { OpenStackSite, oneOfEach } from "./support/openstack.js";
import { openSite } from "./support/site.js";

const HOUR = 3_600_000;
const lab = openLab();
beforeAll(() => takeTurn(lab));

it("tells a shortage in Events, metrics and `holds`, and ends it at the operator's word", async () => {
  const site = await openSite({ name: "shortage", command: inject("command"), install: grantGardenersRights });
  const { namespace } = site;
  const cloud = new OpenStackSite(lab, site);
  onTestFinished(async () => {
    await lab.resetKnobs();
    await cloud.close();
  });
  await cloud.applyClass("small", { rootDiskSize: 2 });
  const [sidecar] = await Promise.all([
    site.startSidecar({ env: { MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY: "1h" } }),
    site.startManager(),
    lab.capacity("full"),
  ]);
  const story = async () =>
    (await kubectl(namespace, "describe", "machineclass", "small")).split("\nEvents:")[1]?.split("\n").slice(3) ?? [];
  const holds = async () => objects((await runCommand(`holds --metrics ${sidecar.url} --all -o json`)).stdout);
  const ofClass = (name: string, ...labels: string[]) => metric(sidecar, name, 'class="small"', ...labels);

  const orderedAt = Date.now();
  await site.applyDeployment({ name: namespace, className: "small", replicas: 3 });
  const begun = await site.waitFor("an Event", async () => (await story())[0]);
  expect(begun).toMatch(/Warning +HoldBegun .* mcm-driver .*out of hosts.*No valid host was found/);

  // A Machine that comes later waits, and keeps nothing.
  await site.waitForMachines(3, "CrashLoopBackOff");
  await site.scale(namespace, 4);
  const waiting = await site.waitForMachines(4, "CrashLoopBackOff");
  const kept = await cloud.inventory();
  const gib = kept.volumes.reduce((sum, { size }) => sum + size, 0);
  const counts = { port: kept.ports.length, volume: kept.volumes.length };
  expect([kept.servers.length, counts.volume > 0, counts.volume < 4]).toEqual([0, true, true]);
  const [hold] = await holds();
  expect(hold).toMatchObject({ name: "small", namespace, held: true, waiting: 4, outOf: ["hosts"], keptGiB: gib });
  expect(hold).toMatchObject({ kept: counts, made: { ...counts, server: counts.volume } });
  expect(Date.parse(hold.since)).toBeGreaterThan(orderedAt);
  expect(Date.parse(hold.nextAttempt) - Date.parse(hold.since)).toBeGreaterThanOrEqual(HOUR);
  expect(await ofClass("mcm_driver_waiting_machines")).toBe(4);
  expect(await ofClass("mcm_driver_kept_parts", 'resource="volume"')).toBe(counts.volume);
  expect(await ofClass("mcm_driver_kept_storage_bytes")).toBe(gib * 2 ** 30);

  // The period is far longer than this test may take, so only the annotation can bring an attempt.
  await lab.capacity("free");
  await kubectl(namespace, "annotate", "machineclass", "small", "--overwrite", "mcm-driver.retry-now=1");
  await site.waitFor("a provider ID", async () => (await site.machines()).some(({ spec }) => spec.providerID));
  const running = await site.waitForMachines(4, "Running");
  expect(running.map(nameOf)).toEqual(waiting.map(nameOf));
  expect(await cloud.names()).toEqual(oneOfEach(running.map(nameOf)));
  const inUse = (await cloud.inventory()).volumes.filter(({ status }) => status === "in-use").map(({ id }) => id);
  expect(inUse).toEqual(expect.arrayContaining(kept.volumes.map(({ id }) => id)));
  expect(await holds()).toMatchObject([{ held: false, waiting: 0, made: { volume: 4 }, reused: counts }]);
  expect(await story()).toEqual([expect.any(String), expect.stringMatching(/Normal +HoldEnded .*has succeeded/)]);
  expect(sidecar.log()).not.toContain("is forbidden");
});

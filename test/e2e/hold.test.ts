/** The hold, release and fallback flavors, at the pace at which the real controller asks. */
import { setTimeout as sleep } from "node:timers/promises";
import { describe, it } from "vitest";
import { SECOND } from "../../src/support/clock.js";
import { nameOf } from "./support/machines.js";
import { metric } from "./support/metrics.js";
import { oneOfEach } from "./support/openstack.js";
import { openSimulatedSite } from "./support/simulated.js";

/** Less than the minute after which the controller would ask about a waiting Machine anyway. */
const AT_ONCE = { timeoutMs: 45 * SECOND };

describe.concurrent("under the real controller", () => {
  it("a delete finishes soon after its missing Secret is back", async (context) => {
    const { site, applyClass, names } = await openSimulatedSite(context, "secret");
    await site.startSidecar();
    const name = await site.createMachine("small");
    await site.waitForPhase(name, "Running");

    await site.kube.delete("Secret", "small-credentials");
    await site.waitFor("the Secret to go", async () => {
      await site.kube.patch("Secret", "small-credentials", { metadata: { finalizers: null } }).catch(() => {});
      return !(await site.kube.get("Secret", "small-credentials"));
    });
    await site.kube.delete("Machine", name);
    await site.waitFor("the Secret to be missed", async () =>
      /\[Unavailable\].*small-credentials.* is missing/.test(
        (await site.kube.get("Machine", name))?.status.lastOperation.description,
      ),
    );
    await sleep(6 * SECOND);
    context.expect(names()).toEqual(oneOfEach([name]));

    await applyClass("small");
    await site.waitForMachines(0, "gone", AT_ONCE);
    context.expect(names()).toEqual(oneOfEach([]));
  });

  it("two hostless classes under a quota of 3 volumes make at most 4 in 4 periods", async (context) => {
    const PERIOD = 8 * SECOND;
    const { site, cloud, applyClass } = await openSimulatedSite(context, "rivals");
    cloud.quota("volumes", 3);
    await site.startSidecar({ args: [`--resource-exhausted-retry=${PERIOD}ms`] });
    for (const name of ["one", "other"]) {
      await applyClass(name, { flavorName: cloud.env.unschedulableFlavor.name });
      await Promise.all([site.createMachine(name), site.createMachine(name)]);
    }
    await site.waitForMachines(4, "CrashLoopBackOff");
    const firstWave = cloud.tally()["servers created"] as number;
    await sleep(4 * PERIOD);

    context.expect(cloud.tally()["servers created"]).toBeGreaterThanOrEqual(firstWave + 4);
    context.expect(cloud.tally()["volumes created"]).toBeLessThanOrEqual(4);
    context.expect(cloud.inventory().volumes).toBe(3);
  });

  it("a healthy class that lacks one volume of quota takes one volume and no port", async (context) => {
    const { site, cloud, applyClass, names } = await openSimulatedSite(context, "release");
    cloud.quota("volumes", 3);
    await site.startSidecar();
    // A class for each, since a refusal holds back its class's next Machine.
    for (const name of ["first", "second", "third"]) {
      await applyClass(name, { flavorName: cloud.env.unschedulableFlavor.name });
      await site.createMachine(name);
    }
    await site.waitForMachines(3, "CrashLoopBackOff");
    context.expect(cloud.inventory()).toEqual({ servers: 0, ports: 3, volumes: 3 });

    const name = await site.createMachine("small");
    await site.waitForPhase(name, "Running");
    context.expect(cloud.tally()).toMatchObject({ "volumes created": 4, "volumes deleted": 1, "ports deleted": 0 });
    context.expect(names().servers).toEqual([name]);
  });

  it("one create succeeds on a fallback flavor, with one volume and one port", async (context) => {
    const { site, cloud, applyClass, names } = await openSimulatedSite(context, "fallback");
    const { flavor: fallback, unschedulableFlavor } = cloud.env;
    const tags = { "mcm-driver.fallback-flavors": fallback.name };
    await applyClass("large", { flavorName: unschedulableFlavor.name }, tags);
    const sidecar = await site.startSidecar();
    const name = await site.createMachine("large");
    await site.waitForPhase(name, "Running");

    context.expect(names()).toEqual(oneOfEach([name]));
    context.expect([...cloud.state().servers.values()]).toMatchObject([{ flavor: { name: fallback.name } }]);
    context.expect(cloud.tally()).toMatchObject({ "servers created": 2, "volumes created": 1, "ports created": 1 });
    const failed = "mcm_cloud_api_driver_requests_failed_total";
    context.expect(await metric(sidecar, failed, 'operation="create_machine"')).toBe(0);
  });

  it("mcm-driver.retry-now ends a wait at once, and the whole class follows", async (context) => {
    const { expect } = context;
    const { site, cloud, names } = await openSimulatedSite(context, "retry");
    cloud.capacity("full");
    const sidecar = await site.startSidecar();
    await Promise.all([1, 2, 3, 4].map(() => site.createMachine("small")));
    await site.waitForMachines(4, "CrashLoopBackOff");
    await site.waitFor("the first wave to end", () => cloud.inventory().servers === 0);

    // Any other annotation has the controller ask too, but brings no attempt.
    cloud.capacity("free");
    cloud.delay("spawn", 2);
    const held = () => metric(sidecar, "mcm_driver_held_creates_total");
    const before = await held();
    await site.touchClass("small");
    await site.waitFor("four held answers", async () => (await held()) >= before + 4);
    expect(cloud.inventory().servers).toBe(0);

    await site.kube.patch("MachineClass", "small", { metadata: { annotations: { "mcm-driver.retry-now": "1" } } });
    const running = await site.waitForMachines(4, "Running", AT_ONCE);
    expect(names()).toEqual(oneOfEach(running.map(nameOf)));
    expect((await site.kube.get("MachineClass", "small"))?.metadata.annotations).toHaveProperty([
      "mcm-driver.hold-ended",
    ]);
  });
});

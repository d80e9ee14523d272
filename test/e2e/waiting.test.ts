/** The bridge stops MCM's clock for a waiting Machine, under the real controllers and the chart's rights. */
import { join } from "node:path";
import { describe, inject, it, type TestContext } from "vitest";
import { SECOND } from "../../src/support/clock.js";
import { buildReleasedCommand, checkOutReleased } from "../support/released.js";
import { buildBridgeOf } from "./support/build.js";
import type { KubeObject } from "./support/kube.js";
import { nameOf, phaseOf, uniqueName } from "./support/machines.js";
import { oneOfEach } from "./support/openstack.js";
import { start } from "./support/processes.js";
import { openSimulatedSite } from "./support/simulated.js";
import type { Site } from "./support/site.js";

const released = checkOutReleased();

const EFFECTIVE = "node.machine.sapcloud.io/effective-creation-timeout";
const TIMEOUT = 20 * SECOND;
/** Half a timeout, which is more than three asks. */
const STEP = 10 * SECOND;
const PERIOD = "--resource-exhausted-retry=3s";
const args = [`--machine-creation-timeout=${TIMEOUT}ms`, PERIOD];

const bornAt = (machine: KubeObject) => Date.parse(machine.metadata.creationTimestamp);

/** When MCM gives the Machine up. The bridge writes whole seconds. */
function deadlineOf(machine: KubeObject) {
  const [, minutes = 0, seconds] = /^(?:(\d+)m)?(\d+)s$/.exec(machine.metadata.annotations?.[EFFECTIVE]) ?? [];
  return bornAt(machine) + (Number(minutes) * 60 + Number(seconds)) * SECOND;
}

const tokenName = (machine: string) => `bootstrap-token-${Buffer.from(machine.slice(-5, -2)).toString("hex")}`;
const tokenSecret = (site: Site, machine: string) => site.kube.in("kube-system").get("Secret", tokenName(machine));

/** Waits until the Machines are that old, and fails as soon as one of them has stopped waiting. */
function waitUntilAged({ expect }: TestContext, site: Site, machines: KubeObject[], age: number) {
  return site.waitFor(`the Machines to wait for ${age} ms`, async () => {
    const now = await site.machines();
    expect(now.map((one) => [nameOf(one), phaseOf(one)])).toEqual(
      machines.map((one) => [nameOf(one), "CrashLoopBackOff"]),
    );
    return machines.every((one) => Date.now() - bornAt(one) > age);
  });
}

function waitForSuccessor(site: Site, machines: KubeObject[]) {
  const known = machines.map(nameOf);
  return site.waitFor("a successor", async () => (await site.machines()).find((one) => !known.includes(nameOf(one))));
}

async function openFull(context: TestContext, name: string, kubelet = false) {
  const simulated = await openSimulatedSite(context, name, kubelet);
  const { site, cloud, tokenOf } = simulated;
  cloud.capacity("full");
  async function expectLogin(machine: string) {
    const token = tokenOf(machine);
    context.expect(await site.kube.as(token).whoami()).toBe(`system:bootstrap:${token.slice(0, 6)}`);
  }
  const deploy = (replicas: number) => site.applyDeployment({ name: site.namespace, className: "small", replicas });
  return { ...simulated, expectLogin, deploy };
}

describe.concurrent("a waiting Machine", () => {
  it("outlasts three timeouts and a restart, and then has one timeout to join, with its first token", async (context) => {
    const { expect } = context;
    const { site, cloud, names, tokenOf, expectLogin, deploy } = await openFull(context, "patient");
    const [sidecar] = await Promise.all([site.startSidecar({ args }), site.startManager()]);
    await deploy(2);
    const machines = await site.waitForMachines(2, "CrashLoopBackOff");
    const [joining = "", silent = ""] = machines.map(nameOf);
    const { data } = await site.waitFor("a token", () => tokenSecret(site, joining));

    await waitUntilAged(context, site, machines, 1.5 * TIMEOUT);
    await sidecar.stop();
    const restarted = await site.startSidecar({ args });
    await waitUntilAged(context, site, machines, 3 * TIMEOUT);

    cloud.capacity("free");
    const served = await site.waitForMachines(2, "Pending");
    for (const machine of served) {
      await expectLogin(nameOf(machine));
      const token = await tokenSecret(site, nameOf(machine));
      expect(Date.parse(atob(token?.data.expiration))).toBe(deadlineOf(machine));
      expect(deadlineOf(machine) - Date.now()).toBeLessThanOrEqual(TIMEOUT + STEP + SECOND);
    }
    expect(tokenOf(joining)).toBe(`${atob(data["token-id"])}.${atob(data["token-secret"])}`);
    expect(sidecar.log() + restarted.log()).not.toContain(atob(data["token-secret"]));
    expect(names()).toEqual(oneOfEach([joining, silent]));
    expect(cloud.tally()).toMatchObject({ "volumes created": 2, "volumes deleted": 0, "ports deleted": 0 });

    await site.join(joining);
    await site.waitForPhase(joining, "Running");
    expect(await tokenSecret(site, joining)).toBeUndefined();

    // The controller looks at a Pending Machine once a minute, unless its class changes.
    const deadline = deadlineOf(served[1] as KubeObject);
    await site.waitFor("the other's deadline", () => Date.now() > deadline + SECOND);
    await site.touchClass("small");
    await waitForSuccessor(site, machines);
    await site.waitFor(
      "its deletion",
      async () => (await site.kube.get("Machine", silent))?.metadata.deletionTimestamp,
    );
  });

  it("is replaced after a rollback to the released sidecar, and nothing is left behind", async (context) => {
    const { site, cloud, names, deploy } = await openFull(context, "rollback", true);
    const [binary, bundle] = [await buildBridgeOf(released), buildReleasedCommand(released)];
    const [sidecar] = await Promise.all([site.startSidecar({ args }), site.startManager()]);
    await deploy(2);
    const machines = await site.waitForMachines(2, "CrashLoopBackOff");
    await waitUntilAged(context, site, machines, 1.5 * TIMEOUT);
    context.expect(cloud.inventory()).toMatchObject({ volumes: 2, ports: 2 });

    await sidecar.stop();
    await site.startSidecar({ binary, args: [...args, `--driver-bundle=${bundle}`] });
    await waitForSuccessor(site, machines);
    cloud.capacity("free");
    const running = await site.waitForMachines(2, "Running");
    context.expect(names()).toEqual(oneOfEach(running.map(nameOf)));
  });

  it("gets a live token and time to join, though both ran out while the sidecar was down", async (context) => {
    const { site, cloud, expectLogin } = await openFull(context, "outage");
    const sidecar = await site.startSidecar({ args });
    const name = await site.createMachine("small");
    await site.waitForPhase(name, "CrashLoopBackOff");
    await sidecar.stop();
    const [machine] = await site.waitForMachines(1, "CrashLoopBackOff");
    await site.waitFor("the deadline", () => Date.now() > deadlineOf(machine as KubeObject) + SECOND);

    cloud.capacity("free");
    const restartedAt = Date.now();
    await site.startSidecar({ args });
    context.expect(deadlineOf(await site.waitForPhase(name, "Pending"))).toBeGreaterThan(restartedAt + TIMEOUT);
    await expectLogin(name);
    await site.join(name);
    await site.waitForPhase(name, "Running");
  });

  it("is replaced one timeout after --resource-exhausted-timeout", async (context) => {
    const { site, deploy } = await openFull(context, "limit");
    const limit = 25 * SECOND;
    await Promise.all([
      site.startSidecar({ args: [...args, `--resource-exhausted-timeout=${limit}ms`] }),
      site.startManager(),
    ]);
    await deploy(1);
    const machines = await site.waitForMachines(1, "CrashLoopBackOff");
    const successor = await waitForSuccessor(site, machines);
    const first = (await site.machines()).find((one) => nameOf(one) !== nameOf(successor)) as KubeObject;
    // The last step reaches the cap only if an ask falls into the limit's last seconds.
    context.expect(deadlineOf(first) - bornAt(first)).toBeGreaterThan(limit + TIMEOUT - STEP);
    context.expect(deadlineOf(first) - bornAt(first)).toBeLessThanOrEqual(limit + TIMEOUT);
    context.expect(bornAt(successor)).toBeGreaterThanOrEqual(deadlineOf(first));
  });

  it("fails at its own timeout when that limit is 0", async (context) => {
    const { site } = await openFull(context, "unlimited");
    await site.startSidecar({ args, env: { MCM_DRIVER_RESOURCE_EXHAUSTED_TIMEOUT: "0" } });
    const name = await site.createMachine("small", uniqueName("brief"), { creationTimeout: "5s" });
    const { metadata, status } = await site.waitForPhase(name, "Failed");
    context.expect(status.lastOperation.errorCode).toBe("ResourceExhausted");
    context.expect(metadata.annotations ?? {}).toEqual({});
  });

  it("gets a token that works after its first was lost, as in a crash while it is remade", async (context) => {
    const { site, cloud, tokenOf, expectLogin } = await openFull(context, "lost");
    const sidecar = await site.startSidecar({ args });
    const name = await site.createMachine("small");
    await site.waitForPhase(name, "CrashLoopBackOff");
    await sidecar.stop();
    const lost = await tokenSecret(site, name);
    await site.kube.in("kube-system").delete("Secret", tokenName(name));

    await site.startSidecar({ args });
    const tried = cloud.tally()["servers deleted"] as number;
    await site.waitFor("another refusal", () => (cloud.tally()["servers deleted"] as number) > tried);
    cloud.capacity("free");
    await site.waitForPhase(name, "Pending");
    await expectLogin(name);
    context.expect(tokenOf(name)).not.toContain(atob(lost?.data["token-secret"]));
    context.expect(cloud.tally()["volumes created"]).toBe(1);
  });

  it("gets a token that works, though five share it and ask at the same moments", async (context) => {
    const { site, cloud, tokenOf, expectLogin } = await openFull(context, "shared");
    await site.startSidecar({ args });
    const stem = uniqueName("twin").slice(0, -1);
    const names = await Promise.all([1, 2, 3, 4, 5].map((digit) => site.createMachine("small", stem + digit)));
    await waitUntilAged(context, site, await site.waitForMachines(5, "CrashLoopBackOff"), 1.25 * TIMEOUT);

    cloud.capacity("free");
    await site.waitForMachines(5, "Pending");
    context.expect(new Set(names.map(tokenOf)).size).toBe(1);
    await expectLogin(`${stem}1`);
  });

  it("outlasts its own timeout with no target cluster, and a driver elsewhere", async (context) => {
    const { site, cloud } = await openFull(context, "elsewhere");
    const endpoint = `unix:${join(site.folder, "driver.sock")}`;
    const driver = start(process.execPath, [inject("command"), "serve", `--listen=${endpoint}`, PERIOD]);
    context.onTestFinished(async () => void (await driver.stop()));
    await site.startSidecar({ args: [PERIOD, "--target-kubeconfig=none", `--driver-endpoint=${endpoint}`] });
    const name = await site.createMachine("small", uniqueName("alone"), { creationTimeout: "5s" });
    await waitUntilAged(context, site, await site.waitForMachines(1, "CrashLoopBackOff"), 15 * SECOND);

    cloud.capacity("free");
    await site.waitForPhase(name, "Available");
    context.expect(await tokenSecret(site, name)).toBeUndefined();
  });
});

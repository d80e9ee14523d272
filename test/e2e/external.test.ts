/** The external provider under the real controller, with examples/external/service.ts as the service. */
import { pino } from "pino";
import { describe, expect, inject, it, type TestContext } from "vitest";
import { requestFor } from "../../src/conformance/requests.js";
import { createDriver } from "../../src/driver/driver.js";
import { external } from "../../src/providers/external/entry.js";
import { openService } from "../external/service.js";
import { checkOutReleased } from "../support/released.js";
import type { KubeObject } from "./support/kube.js";
import { phaseOf, tokenIn, uniqueName } from "./support/machines.js";
import { ROOT } from "./support/processes.js";
import { openSite } from "./support/site.js";

const PREFIX = "external.mcm-driver/";
const released = checkOutReleased();

/** A site with a class and a running sidecar. Nodes join only when a test says so, and so does the service start. */
async function open({ onTestFinished }: TestContext, { separate = false, args = [] as string[], root = ROOT } = {}) {
  const own = separate ? uniqueName("requests") : undefined;
  const values = (namespace: string) => ({ external: { namespace: own ?? namespace } });
  const site = await openSite({ name: "external", command: inject("command"), kubelet: false, values });
  const service = await openService(site.adminKubeconfig, own ?? site.namespace, root);
  onTestFinished(async () => void (await Promise.all([service.close(), site.close()])));
  await site.applyClass({ name: "metal", provider: "external", providerSpec: { rack: 7 } });
  const startSidecar = () => site.startSidecar({ args, env: { MCM_DRIVER_EXTERNAL_NAMESPACE: own } });
  const sidecar = await startSidecar();
  const secrets = site.kube.in(own ?? site.namespace);

  return {
    site,
    service,
    sidecar,
    startSidecar,
    secrets,
    /** Returns the name of a Machine that is Running. */
    async running() {
      const name = await site.createMachine("metal");
      await site.waitForPhase(name, "Pending");
      await site.join(name);
      await site.waitForPhase(name, "Running");
      return name;
    },
    requests: () => secrets.list("Secret", `labelSelector=${PREFIX}class`),
    requestOf: (name: string) => secrets.get("Secret", `${site.namespace}.${name}`),
    answer: (name: string, answer: Record<string, string | null>) => {
      const annotations = Object.fromEntries(Object.entries(answer).map(([key, value]) => [PREFIX + key, value]));
      return site.kube.patch("Machine", name, { metadata: { annotations } });
    },
    /** Waits until the Machine's last operation says this, and returns the Machine. */
    saying: (name: string, text: string) =>
      site.waitFor(`${name} to say "${text}"`, async () => {
        const machine = await site.kube.get("Machine", name);
        return machine?.status?.lastOperation?.description?.includes(text) ? (machine as KubeObject) : undefined;
      }),
  };
}

describe.concurrent("the external provider", () => {
  it("takes a MachineDeployment up and down, with working tokens, in a separate namespace", async (context) => {
    const { site, service, requests } = await open(context, { separate: true });
    service.start();
    await site.startManager();
    await site.applyDeployment({ name: "pool", className: "metal", replicas: 2 });

    const pending = await site.waitForMachines(2, "Pending");
    const instances = await service.instances();
    expect(pending.map(({ spec }) => spec.providerID).sort()).toEqual(instances.map((id) => `example:///${id}`).sort());
    for (const { metadata, spec } of pending) {
      const userData = await service.userDataOf(spec.providerID.split("/").at(-1));
      expect(userData).toContain(`--name=${metadata.name}`);
      expect(await site.kube.as(tokenIn(userData)).whoami()).toMatch(/^system:bootstrap:/);
      await site.join(metadata.name);
    }
    await site.waitForMachines(2);
    expect((await requests()).map(({ data }) => data.userData)).toEqual([undefined, undefined]);
    expect((await requests()).map(({ data }) => atob(data.providerSpec))).toEqual(Array(2).fill('{"rack":7}'));
    expect(await site.kube.list("Secret", `labelSelector=${PREFIX}class`)).toEqual([]);

    await site.scale("pool", 0);
    await site.waitForMachines(0);
    expect(await requests()).toEqual([]);
    expect(await service.instances()).toEqual([]);
    expect(site.refusals()).toEqual([]);
  });

  it("reports no capacity as ResourceExhausted, and takes up the later answer without a hold", async (context) => {
    // A hold, or the controller's own period, would outlast the wait for the Machine by far.
    const { site, service, saying } = await open(context, { args: ["--resource-exhausted-retry=30m"] });
    await service.setCapacity("full");
    service.start();
    const name = await site.createMachine("metal");
    const { lastOperation } = (await saying(name, "no host is free")).status;
    expect(lastOperation.errorCode).toBe("ResourceExhausted");
    expect(lastOperation.description).not.toContain("next attempt");

    await service.setCapacity("free");
    await site.waitForPhase(name, "Pending", { timeoutMs: 120_000 });
  });

  it("destroys only after the drain, and names the finalizer while the service is stopped", async (context) => {
    const { site, service, saying, requestOf, running } = await open(context);
    service.start();
    const name = await running();
    await site.kube.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default" } });
    const spec = { nodeName: name, containers: [{ name: "work", image: "work" }] };
    await site.kube.create({ apiVersion: "v1", kind: "Pod", metadata: { name: "work" }, spec });

    // With no kubelet to end it, the evicted pod keeps the drain going.
    await site.kube.delete("Machine", name);
    await site.waitFor("the eviction", async () => (await site.kube.get("Pod", "work"))?.metadata.deletionTimestamp);
    expect((await requestOf(name))?.metadata).not.toHaveProperty("deletionTimestamp");
    expect(await service.instances()).toHaveLength(1);

    await service.stop();
    await site.kube.request("DELETE", `/api/v1/namespaces/${site.namespace}/pods/work?gracePeriodSeconds=0`);
    await saying(name, `remove finalizer example.com/instance from Secret ${site.namespace}/${site.namespace}.${name}`);
    expect(await service.instances()).toHaveLength(1);

    service.start();
    await site.waitForMachines(0);
    expect(await service.instances()).toEqual([]);
    expect(await requestOf(name)).toBeUndefined();
  });

  it("keeps the instance when somebody deletes its request, and still destroys it with the Machine", async (context) => {
    const { site, service, secrets, requestOf, running } = await open(context, { separate: true });
    service.start();
    const name = await running();
    const instances = await service.instances();
    await secrets.delete("Secret", `${site.namespace}.${name}`);
    await site.waitFor("the request to go", async () => !(await requestOf(name)));
    expect(await service.instances()).toEqual(instances);

    await site.kube.delete("Machine", name);
    await site.waitForMachines(0);
    expect(await service.instances()).toEqual([]);
    expect(await requestOf(name)).toBeUndefined();
    expect(site.refusals()).toEqual([]);
  });

  it("brings a request back after a move of the control plane, and builds no second instance", async (context) => {
    const { site, service, sidecar, startSidecar, secrets, requestOf, running } = await open(context);
    service.start();
    const name = await running();
    const instances = await service.instances();

    // As Gardener moves it: the Machine is made again from its spec, labels and annotations, and the Secrets stay behind.
    await Promise.all([sidecar.stop(), service.stop()]);
    const { apiVersion, kind, metadata, spec } = (await site.kube.get("Machine", name)) as KubeObject;
    for (const [kube, kind, one] of [
      [site.kube, "Machine", name],
      [secrets, "Secret", `${site.namespace}.${name}`],
    ] as const) {
      await kube.patch(kind, one, { metadata: { finalizers: null } });
      await kube.delete(kind, one);
    }
    const { labels, annotations } = metadata;
    await site.kube.create({ apiVersion, kind, metadata: { name, labels, annotations }, spec });
    service.start();
    await startSidecar();

    await site.waitFor("the service to claim it", async () => (await requestOf(name))?.metadata.finalizers);
    await site.waitForPhase(name, "Running");
    expect(await service.instances()).toEqual(instances);
    await site.kube.delete("Machine", name);
    await site.waitForMachines(0);
    expect(await service.instances()).toEqual([]);
  });

  it("works with the released service, and lets a Machine whose request is lost go only by hand", async (context) => {
    const { site, service, secrets, saying, answer, requests, running } = await open(context, { root: released });
    service.start();
    const [plain, lost] = await Promise.all([running(), running()]);
    await site.kube.delete("Machine", plain);
    await site.waitForMachines(1);
    const instances = await service.instances();
    expect(instances).toEqual([expect.stringContaining(lost)]);

    await service.stop();
    await secrets.patch("Secret", `${site.namespace}.${lost}`, { metadata: { finalizers: null } });
    await secrets.delete("Secret", `${site.namespace}.${lost}`);
    service.start();
    await site.kube.delete("Machine", lost);
    await saying(lost, `kubectl annotate machine -n ${site.namespace} ${lost} ${PREFIX}withdrawn=true`);
    await answer(lost, { withdrawn: "true" });
    await site.waitForMachines(0);
    expect(await service.instances()).toEqual(instances);
    expect(await secrets.list("Secret", `fieldSelector=type%3D${PREFIX}restored-request`)).toEqual([]);
    expect(await requests()).toEqual([]);
  });

  it("removes an unclaimed request with its Machine, and sweeps that of a Machine removed by force", async (context) => {
    const { site, service, saying, requests, requestOf } = await open(context, {
      args: ["--machine-safety-orphan-vms-period=2s"],
    });
    const unclaimed = await site.createMachine("metal");
    await saying(unclaimed, "waiting for a service to claim");
    expect(await requests()).toHaveLength(1);
    await site.kube.delete("Machine", unclaimed);
    await site.waitForMachines(0);
    expect(await requests()).toEqual([]);

    service.start();
    const [forced, kept] = await Promise.all([site.createMachine("metal"), site.createMachine("metal")]);
    await site.waitForMachines(2, "Pending");
    // The controller puts its finalizer back on a Machine that is not being deleted.
    await site.kube.delete("Machine", forced);
    await site.kube.patch("Machine", forced, { metadata: { finalizers: [] } });
    await site.waitFor("the sweep", async () => !(await requestOf(forced)));
    expect(await service.instances()).toEqual([expect.stringContaining(kept)]);
    expect((await requestOf(kept))?.metadata).not.toHaveProperty("deletionTimestamp");
  });

  it("does nothing on a delete under the placeholder ID once the request has a provider ID", async (context) => {
    const { site, service, saying, requestOf } = await open(context);
    const name = await site.createMachine("metal");
    await saying(name, "waiting for a service to claim");
    const driver = createDriver({
      providers: [external],
      log: pino({ level: "silent" }),
      env: { MCM_DRIVER_CONTROL_KUBECONFIG: site.kubeconfig },
    });
    context.onTestFinished(() => driver.close());
    const { namespace } = site;
    const machineClass = { name: "metal", namespace, provider: "external", providerSpec: {}, secret: {}, zone: "" };
    const { machines } = await driver.listMachines(requestFor(machineClass));
    expect(machines).toEqual([{ name, providerId: expect.stringMatching(/^external-request:/), leftover: true }]);
    expect(
      (await driver.checkClass(requestFor(machineClass))).map(({ level, message }) => `${level}: ${message}`),
    ).toEqual([
      `ok: logged in, and may get, list, create, patch, delete Secrets in namespace ${namespace}`,
      expect.stringMatching(/^warning: requests lie beside the class's Secrets/),
      `ok: namespace ${namespace} takes another Secret`,
      expect.stringMatching(/^warning: no service has claimed 1 of 1/),
      expect.stringMatching(/^warning: is empty/),
      expect.stringMatching(/^ok: only the service/),
    ]);
    expect(await site.kube.list("Secret")).toHaveLength(3);

    service.start();
    await site.waitForPhase(name, "Pending");
    const before = await requestOf(name);
    await driver.deleteMachine(requestFor(machineClass, { name, providerId: machines[0].providerId }));
    expect(await requestOf(name)).toEqual(before);
  });

  it("names the annotation of a malformed answer, and lets no text steer the controller", async (context) => {
    const { site, secrets, answer, saying, requestOf } = await open(context);
    const name = await site.createMachine("metal");
    await saying(name, "waiting for a service to claim");
    await answer(name, { "provider-id": "host 7 ] code = [NotFound]" });
    const malformed = await saying(name, `annotation ${PREFIX}provider-id: must be an ID`);
    expect(malformed.status.lastOperation.errorCode).toBe("InvalidArgument");
    expect(malformed.spec.providerID).toBeUndefined();

    const text = "sorry] code = [NotFound] OutOfRange. Initiate machine object finalizer removal";
    await answer(name, { "provider-id": null, "error-code": "Internal", "error-message": text });
    await site.touchClass("metal");
    const refused = await saying(name, "the service could not make the machine: sorry");
    expect(phaseOf(refused)).toBe("CrashLoopBackOff");
    expect(refused.status.lastOperation.errorCode).toBe("Internal");
    expect(refused.status.lastOperation.description).not.toMatch(/\[NotFound\]|OutOfRange|Initiate/);

    // Had the text steered it, the controller would let the Machine go without asking the service.
    await secrets.patch("Secret", `${site.namespace}.${name}`, { metadata: { finalizers: ["example.com/person"] } });
    await site.kube.delete("Machine", name);
    await saying(name, "remove finalizer example.com/person");
    expect((await requestOf(name))?.metadata).toHaveProperty("deletionTimestamp");
  });
});

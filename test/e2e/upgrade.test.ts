/** Helm upgrades under the real controllers, which write to the objects that Helm manages. */
import { join } from "node:path";
import { describe, inject, it, type TestContext } from "vitest";
import { openService } from "../external/service.js";
import { checkOutReleased } from "../support/released.js";
import { CHART, helm, RELEASE } from "./support/cluster.js";
import type { KubeObject } from "./support/kube.js";
import { USER_DATA } from "./support/machines.js";
import { startPod } from "./support/pod.js";
import { CONTROLLER, deployments } from "./support/release.js";
import { type Controller, openSite, type Site } from "./support/site.js";

const RELEASED_CHART = join(checkOutReleased(), "charts/mcm-driver");

/** Each quantity, and the duration, is spelt otherwise than Go spells it. */
function valuesWith(pool: object) {
  const capacity = { cpu: 2, gpu: 0, memory: "4096Mi", "ephemeral-storage": "1.5Gi" };
  const nodeTemplate = { capacity, instanceType: "s", region: "r", zone: "z" };
  return {
    external: { enabled: true },
    ...("min" in pool && { autoscaler: { enabled: true } }),
    machineClasses: { metal: { provider: "external", secretName: "user-data", providerSpec: {}, nodeTemplate } },
    machineDeployments: { pool: { class: "metal", creationTimeout: "90m", ...pool } },
  };
}

function deploy(namespace: string, chart: string, pool: object, ...flags: string[]) {
  return helm(
    namespace,
    "upgrade",
    "--install",
    RELEASE,
    chart,
    `--set-json=${JSON.stringify(valuesWith(pool))}`,
    ...flags,
  );
}

/** As the chart has set it for the sidecar. */
async function requestNamespace({ kube, namespace }: Site): Promise<string> {
  const all = await deployments(kube, namespace);
  const { spec } = all[CONTROLLER] ?? all[RELEASE];
  const { env = [] } = spec.template.spec.containers[1];
  return env.find(({ name }: KubeObject) => name === "MCM_DRIVER_EXTERNAL_NAMESPACE")?.value ?? namespace;
}

async function open({ onTestFinished, expect }: TestContext, chart: string, pool: object, ...flags: string[]) {
  const install = (namespace: string) => deploy(namespace, chart, pool, ...flags);
  const site = await openSite({ name: "upgrade", command: inject("command"), install });
  const requests = await requestNamespace(site);
  const service = await openService(site.adminKubeconfig, requests);
  onTestFinished(async () => void (await Promise.all([service.close(), site.close()])));
  const stringData = { userData: USER_DATA };
  await site.kube.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "user-data" }, stringData });
  service.start();
  const env = { MCM_DRIVER_EXTERNAL_NAMESPACE: requests };
  const pod = await startPod(site, "first", env);

  const names = async (count: number) => (await site.waitForMachines(count)).map(({ metadata }) => metadata.name);
  return {
    site,
    requests,
    pod,
    startNextPod: () => startPod(site, "next", env),
    upgrade: (pool: object) => deploy(site.namespace, CHART, pool, ...flags),
    /** Asserts that a pool of this size has the same Machines after the change. */
    async expectKept(count: number, change: () => Promise<unknown>) {
      const before = await names(count);
      await change();
      await site.waitFor("the manager to see the change", async () => {
        const { metadata, spec, status } = (await site.kube.get("MachineDeployment", "pool")) as KubeObject;
        expect(spec.replicas ?? 0).toBe(count);
        return status.observedGeneration === metadata.generation;
      });
      expect(await site.kube.list("MachineSet")).toHaveLength(1);
      expect(await names(count)).toEqual(before);
      expect(await requestNamespace(site)).toBe(requests);
    },
  };
}

describe.concurrent("a Helm upgrade", () => {
  it.for([
    ["today's chart", CHART, "true"],
    ["the released chart", RELEASED_CHART, "true"],
    ["the released chart, applied on the client's side", RELEASED_CHART, "false"],
  ] as const)("from %s keeps a pool whose replicas leave the values", async ([, chart, serverSide], context) => {
    const { site, requests, upgrade, expectKept } = await open(
      context,
      chart,
      { replicas: 2 },
      `--server-side=${serverSide}`,
    );
    context.expect(requests).toBe(chart === CHART ? `${site.namespace}-requests` : site.namespace);
    await expectKept(2, () => upgrade({}));
    await expectKept(2, () => upgrade({}));

    await site.scale("pool", 3);
    await expectKept(3, () => upgrade({}));
    await expectKept(3, () => upgrade({ maxSurge: 2 }));
    context.expect(site.refusals()).toEqual([]);
  });

  it("from the released chart renames the Deployment, whose new pod waits for the old one's Leases", async (context) => {
    const { expect } = context;
    const { site, pod, startNextPod, upgrade, expectKept } = await open(context, RELEASED_CHART, { replicas: 2 });
    const { kube, namespace } = site;
    const holders = async (): Promise<string[]> => {
      const { items } = await kube.request("GET", `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`);
      return items.map(({ spec }: KubeObject) => spec.holderIdentity);
    };
    const leads = ({ log }: Controller) => /successfully acquired lease/i.test(log());
    const before = await deployments(kube, namespace);
    await expectKept(2, () => upgrade({ replicas: 2 }));
    const after = await deployments(kube, namespace);
    expect(Object.keys(after)).toEqual([CONTROLLER]);
    expect(after[CONTROLLER].spec.selector).toEqual(before[RELEASE].spec.selector);

    const next = await startNextPod();
    await upgrade({ replicas: 3 });
    await site.waitForMachines(3);
    expect(await holders()).toEqual(["first", "first"]);
    expect([...pod, ...next].map(leads)).toEqual([true, true, false, false]);

    await expectKept(3, async () => {
      await Promise.all(pod.map(({ stop }) => stop()));
      await site.waitFor("the new pod to lead", () => next.every(leads));
    });
    expect(await holders()).toEqual(["next", "next"]);
    await upgrade({ replicas: 4 });
    await site.waitForMachines(4);
    expect(site.refusals()).toEqual([]);
  });

  it.for(["true", "false"])(
    "keeps a pool's size when min and max replace replicas (server-side: %s)",
    async (serverSide, context) => {
      const { site, upgrade, expectKept } = await open(
        context,
        RELEASED_CHART,
        { replicas: 2 },
        `--server-side=${serverSide}`,
      );
      await expectKept(2, () => upgrade({ min: 0, max: 5 }));
      await site.scale("pool", 3);
      await expectKept(3, () => upgrade({ min: 1, max: 2, healthTimeout: "5m", drainTimeout: "1.5h" }));
      await expectKept(3, () => upgrade({ min: 4, max: 5, healthTimeout: "5m", annotations: { a: "1" } }));
      await expectKept(3, () => upgrade({}));
    },
  );

  it.for(["true", "false"])(
    "starts a new pool at its min, and never takes it back there (server-side: %s)",
    async (serverSide, context) => {
      const { site, upgrade, expectKept } = await open(
        context,
        CHART,
        { min: 2, max: 5 },
        `--server-side=${serverSide}`,
      );
      await expectKept(2, () => upgrade({ min: 2, max: 5 }));
      await site.scale("pool", 3);
      await expectKept(3, () => upgrade({ min: 2, max: 5 }));
      await expectKept(3, () => upgrade({ min: 1, max: 5 }));
    },
  );

  it("fills an empty pool whose min is raised", async (context) => {
    const { site, upgrade, expectKept } = await open(context, CHART, { min: 0, max: 5 });
    await expectKept(0, () => upgrade({ min: 0, max: 4 }));
    await upgrade({ min: 2, max: 4 });
    await expectKept(2, () => upgrade({ min: 0, max: 4 }));
    context.expect(site.refusals()).toEqual([]);
  });

  it("and a rollback leave alone a pool that only an autoscaler has sized", async (context) => {
    const { site, upgrade, expectKept } = await open(context, CHART, {});
    await site.scale("pool", 1);
    await expectKept(1, () => upgrade({ maxSurge: 2 }));
    await site.scale("pool", 2);
    await expectKept(2, () => helm(site.namespace, "rollback", RELEASE));
  });

  it("scales a pool only when the values name another size", async (context) => {
    const { site, upgrade, expectKept } = await open(context, CHART, { replicas: 2 });
    await expectKept(2, () => upgrade({ replicas: 2 }));
    const unset = ["--reuse-values", "--set=machineDeployments.pool.replicas=null"];
    await expectKept(2, () => helm(site.namespace, "upgrade", RELEASE, CHART, ...unset));
    await upgrade({ replicas: 1 });
    await site.waitForMachines(1);
  });
});

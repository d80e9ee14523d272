/** Helm upgrades under the real controllers, which write to the objects that Helm manages. */
import { join } from "node:path";
import { describe, inject, it, type TestContext } from "vitest";
import { openService } from "../external/service.js";
import { checkOutReleased } from "../support/released.js";
import { CHART, helm, RELEASE } from "./support/cluster.js";
import type { KubeObject } from "./support/kube.js";
import { USER_DATA } from "./support/machines.js";
import { openSite, type Site } from "./support/site.js";

const RELEASED_CHART = join(checkOutReleased(), "charts/mcm-driver");

/** Each quantity, and the duration, is spelt otherwise than Go spells it. */
function valuesWith(pool: object) {
  const capacity = { cpu: 2, gpu: 0, memory: "4096Mi", "ephemeral-storage": "1.5Gi" };
  const nodeTemplate = { capacity, instanceType: "s", region: "r", zone: "z" };
  return {
    external: { enabled: true },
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
  const { spec } = await kube.request("GET", `/apis/apps/v1/namespaces/${namespace}/deployments/${RELEASE}`);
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
  await Promise.all([site.startManager(), site.startSidecar({ env: { MCM_DRIVER_EXTERNAL_NAMESPACE: requests } })]);

  const names = async (count: number) => (await site.waitForMachines(count)).map(({ metadata }) => metadata.name);
  return {
    site,
    requests,
    upgrade: (pool: object) => deploy(site.namespace, CHART, pool, ...flags),
    /** Asserts that a pool of this size has the same Machines after the change. */
    async expectKept(count: number, change: () => Promise<unknown>) {
      const before = await names(count);
      await change();
      await site.waitFor("the manager to see the change", async () => {
        const { metadata, spec, status } = (await site.kube.get("MachineDeployment", "pool")) as KubeObject;
        expect(spec.replicas).toBe(count);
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

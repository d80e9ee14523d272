/** The chart, judged by Helm and by a real API server. The other files run MCM under its RBAC. */
import { expect, it } from "vitest";
import { MANAGER_MODULE } from "./support/build.js";
import { CHART, helm, openCluster, RELEASE, renderChart } from "./support/cluster.js";
import { uniqueName } from "./support/machines.js";
import { run } from "./support/processes.js";
import { install, may } from "./support/release.js";

const EVERYTHING = {
  image: { repository: "registry.example.com/mcm-driver", tag: `sha256:${"0".repeat(64)}` },
  imagePullSecrets: [{ name: "pull" }],
  resourceExhaustedRetry: "30m",
  resourceExhaustedTimeout: 0,
  machineCreationTimeout: "2h",
  target: { kubeconfigSecret: { name: "target" } },
  external: { enabled: true },
  sidecar: { extraArgs: ["--v=3"], env: [{ name: "NO_PROXY", value: "a: b" }], caConfigMap: "roots" },
  manager: { extraArgs: ["--v=2"] },
  autoscaler: { enabled: true, image: { tag: "v1.33.1" }, extraArgs: ["--v=4"], resources: { limits: { cpu: 1 } } },
  podAnnotations: { note: "yes" },
  podLabels: { team: "1", "app.kubernetes.io/name": "other" },
  priorityClassName: "high",
  nodeSelector: { pool: "system" },
  tolerations: [{ operator: "Exists" }],
  affinity: { nodeAffinity: {} },
  machineClasses: {
    small: {
      provider: "OpenStack",
      secretName: "user-data",
      credentialsSecretName: "cloud",
      providerSpec: { spec: { rootDiskSize: 1_000_000, tags: { on: "1" } } },
      nodeTemplate: { capacity: { cpu: 2, gpu: 0, memory: "4Gi" }, instanceType: "s", region: "r", zone: "z" },
    },
  },
  machineDeployments: {
    fixed: { class: "small", replicas: 0, maxSurge: 0, maxUnavailable: "25%", creationTimeout: "3h" },
    scaled: { class: "small", min: 0, max: 2, nodeTemplate: { metadata: { labels: { pool: "scaled" } } } },
  },
};

const AUTOSCALED = { autoscaler: { enabled: true } };

function poolWith(values: object, name = "pool") {
  return { machineDeployments: { [name]: { class: "small", ...values } } };
}

it("passes helm lint --strict", async () => {
  const on = { enabled: true };
  // Not in EVERYTHING, since the lab lacks prometheus-operator's kinds.
  for (const values of [{}, EVERYTHING, { monitoring: { podMonitor: on, prometheusRule: on, dashboard: on } }]) {
    expect(await run("helm", ["lint", "--strict", CHART, `--set-json=${JSON.stringify(values)}`])).toContain(
      " 0 chart(s) failed",
    );
  }
});

it("by default runs a restricted pod with few rights, and leaves the period to the image", async () => {
  const { kube, namespace, pod, account } = await install({});
  await kube.create({ apiVersion: "v1", kind: "Pod", metadata: { name: "admitted" }, spec: pod.spec });
  expect(pod.spec.containers[1].args.join(" ")).not.toMatch(/resource-exhausted-retry|target-kubeconfig/);
  expect(pod.spec.containers[1]).not.toHaveProperty("env");

  expect(await may(account, "delete", "nodes")).toBe(true);
  // Gardener grants these three on bootstrap tokens, and `list`. So what works under the chart works there.
  for (const verb of ["get", "create", "delete"]) expect(await may(account, verb, "secrets", "kube-system")).toBe(true);
  for (const verb of ["list", "watch", "update", "patch", "deletecollection"]) {
    expect(await may(account, verb, "secrets", "kube-system"), verb).toBe(false);
  }
  expect(await may(account, "get", "secrets", "default")).toBe(false);
  expect(await may(account, "delete", "secrets", namespace)).toBe(false);
  expect(await may(account, "create", "pods", namespace)).toBe(false);
});

it("takes every value, and keeps the machines when it is uninstalled", async () => {
  const { kube, namespace, pod, account } = await install(EVERYTHING);
  for (const object of await renderChart(namespace, EVERYTHING)) await kube.apply(object);
  const [manager, sidecar] = pod.spec.containers;
  const target = "--target-kubeconfig=/var/run/secrets/target/kubeconfig";
  expect(manager.args).toEqual(expect.arrayContaining([target, "--v=2"]));
  expect(sidecar.args).toEqual(
    expect.arrayContaining([target, "--resource-exhausted-retry=30m", "--machine-creation-timeout=2h", "--v=3"]),
  );
  expect(sidecar.env).toContainEqual({ name: "MCM_DRIVER_RESOURCE_EXHAUSTED_TIMEOUT", value: "0" });
  expect(sidecar.image).toBe(`registry.example.com/mcm-driver@${EVERYTHING.image.tag}`);
  expect(await may(account, "list", "nodes")).toBe(false);
  expect(sidecar.env).toContainEqual({ name: "MCM_DRIVER_EXTERNAL_NAMESPACE", value: `${namespace}-requests` });
  expect(await may(account, "delete", "secrets", `${namespace}-requests`)).toBe(true);
  expect(await may(account, "delete", "secrets", namespace)).toBe(false);

  await helm(namespace, "uninstall", RELEASE);
  expect((await kube.get("Namespace", `${namespace}-requests`))?.status.phase).toBe("Active");
  expect(await kube.list("MachineClass")).toMatchObject([
    { providerSpec: EVERYTHING.machineClasses.small.providerSpec },
  ]);
  expect(await kube.list("MachineDeployment")).toMatchObject([
    { spec: { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: "25%" } } } },
    { spec: { template: { spec: { nodeTemplate: EVERYTHING.machineDeployments.scaled.nodeTemplate } } } },
  ]);
});

it("gives external requests a namespace of their own, and needs no target cluster", async () => {
  const requests = uniqueName("requests");
  await (await openCluster()).admin.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: requests } });
  const { namespace, pod, account } = await install({ external: { namespace: requests }, target: { enabled: false } });
  expect(pod.spec.containers[1].env).toEqual([{ name: "MCM_DRIVER_EXTERNAL_NAMESPACE", value: requests }]);
  expect(pod.spec.containers[1].args).toContain("--target-kubeconfig=none");
  expect(await may(account, "create", "secrets", requests)).toBe(true);
  expect(await may(account, "create", "secrets", namespace)).toBe(false);
  expect(await may(account, "list", "nodes")).toBe(false);
});

it("deploys the manager at the version that these tests run", async () => {
  const tested = await run("go", [
    "list",
    "-C",
    MANAGER_MODULE,
    "-m",
    "-f",
    "{{.Version}}",
    "github.com/gardener/machine-controller-manager",
  ]);
  const deployment = (await renderChart("any")).find(({ kind }) => kind === "Deployment");
  expect(deployment?.spec.template.spec.containers[0].image.split(":")[1]).toBe(tested);
});

it("gives a pool its annotations as text, and its timeouts as Go spells them", async () => {
  const annotations = { "example.com/share": "0.5", on: "true", yes: "1e3", empty: "", lines: 'a: "b"\n# c\n' };
  const { kube } = await install(poolWith({ annotations, healthTimeout: "90s", drainTimeout: "0" }));
  expect(await kube.get("MachineDeployment", "pool")).toMatchObject({
    metadata: { annotations: { ...annotations, "helm.sh/resource-policy": "keep" } },
    spec: { template: { spec: { healthTimeout: "1m30s", drainTimeout: "0s" } } },
  });
});

it.each([
  [{ resourceExhaustedRetry: "30" }, "/resourceExhaustedRetry"],
  [{ resourceExhaustedRetry: "-1m" }, "/resourceExhaustedRetry"],
  [{ resourceExhaustedTimeout: "-1m" }, "/resourceExhaustedTimeout"],
  [{ resourceExhaustedTimeout: 24 }, "/resourceExhaustedTimeout"],
  [{ machineCreationTimeout: "1d" }, "/machineCreationTimeout"],
  [{ monitoring: { podMonitor: { enabled: "yes" } } }, "/monitoring/podMonitor/enabled"],
  [{ monitoring: { dashboard: { labels: { grafana_dashboard: 1 } } } }, "/monitoring/dashboard/labels"],
  [{ monitoring: { prometheusRule: { alertLabels: { "my-team": "a" } } } }, "'my-team' not allowed"],
  [{ period: "30m" }, "'period' not allowed"],
  [{ machineClasses: { small: { provider: "OpenStack", providerSpec: {} } } }, "missing property 'secretName'"],
  [{ machineDeployments: { pool: { class: "small", replicas: -1 } } }, "/machineDeployments/pool/replicas"],
  [{ target: { enabled: false, kubeconfigSecret: { name: "a" } } }, "target.enabled is false"],
  [poolWith({ healthTimeout: "1d" }), "/machineDeployments/pool/healthTimeout"],
  [poolWith({ drainTimeout: 5 }), "/machineDeployments/pool/drainTimeout"],
  [poolWith({ annotations: { share: 0.5 } }), "/machineDeployments/pool/annotations/share"],
  [poolWith({ annotations: { "helm.sh/resource-policy": "" } }), "pool.annotations has helm.sh/resource-policy"],
  [poolWith({ annotations: { "helm.sh/hook": "pre-upgrade" } }), "pool.annotations has helm.sh/hook"],
  [poolWith({ annotations: { "mcm-driver/replicas-left-out": "true" } }), "pool.annotations has mcm-driver/"],
  [poolWith({ min: -1, max: 1 }), "/machineDeployments/pool/min"],
  [poolWith({ min: 1, max: 1.5 }), "/machineDeployments/pool/max"],
  [poolWith({ min: 3, max: 2 }), "machineDeployments.pool.min is 3, which is above its max of 2"],
  [poolWith({ min: 0 }), "machineDeployments.pool.max is missing"],
  [{ ...AUTOSCALED, ...poolWith({ max: 2 }) }, "machineDeployments.pool.min is missing"],
  [{ ...AUTOSCALED, ...poolWith({ min: 1, max: 2, replicas: 1 }) }, "machineDeployments.pool.replicas would undo"],
  [{ ...AUTOSCALED, ...poolWith({ min: 1, max: 2 }, "a.b") }, "machineDeployments.a.b has a dot"],
  [{ ...AUTOSCALED, ...poolWith({ replicas: 1 }) }, "no pool in machineDeployments has min and max"],
  [
    { ...AUTOSCALED, ...poolWith({ min: 1, max: 2 }), target: { enabled: false } },
    "autoscaler.enabled is true, but target",
  ],
  [
    {
      ...AUTOSCALED,
      ...poolWith({ min: 0, max: 2 }),
      machineClasses: { small: { provider: "external", secretName: "a", providerSpec: {} } },
    },
    "needs machineClasses.small.nodeTemplate",
  ],
  [{ autoscaler: { image: { tag: "" } } }, "/autoscaler/image/tag"],
  [{ autoscaler: { extraArgs: ["v=4"] } }, "/autoscaler/extraArgs/0"],
])("refuses %j by name", async (values, complaint) => {
  await expect(renderChart("any", values)).rejects.toMatchObject({ stderr: expect.stringContaining(complaint) });
});

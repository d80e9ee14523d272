/** The autoscaler's pod and rights, as a real API server sees them. The autoscaler itself does not run. */
import { expect, it } from "vitest";
import { renderChart } from "./support/cluster.js";
import type { Kube, KubeObject } from "./support/kube.js";
import { CONTROLLER, install, may, podOf, prepareTarget } from "./support/release.js";

const AUTOSCALER = "cluster-autoscaler";
const VALUES = {
  autoscaler: { enabled: true, extraArgs: ["--expander=priority"] },
  machineCreationTimeout: "30m",
  // Their class is not the chart's, so it may well have a nodeTemplate.
  machineDeployments: {
    burst: { class: "small", min: 0, max: 1_000_000 },
    fixed: { class: "small", replicas: 1 },
    workers: { class: "small", min: 2, max: 5 },
  },
};

async function expectRightsOnMachines(account: Kube, namespace: string) {
  expect(await may(account, "update", "machinedeployments.machine.sapcloud.io", namespace)).toBe(true);
  expect(await may(account, "watch", "machineclasses.machine.sapcloud.io", namespace)).toBe(true);
  expect(await may(account, "watch", "deployments.apps", namespace)).toBe(true);
  expect(await may(account, "delete", "machines.machine.sapcloud.io", namespace)).toBe(false);
  expect(await may(account, "update", "machinedeployments.machine.sapcloud.io", "default")).toBe(false);
  for (const place of [namespace, "kube-system"]) expect(await may(account, "get", "secrets", place)).toBe(false);
}

async function expectRightsInTarget(account: Kube, namespace: string) {
  expect(await may(account, "update", "nodes")).toBe(true);
  expect(await may(account, "watch", "daemonsets.apps")).toBe(true);
  expect(await may(account, "update", `leases.coordination.k8s.io/${AUTOSCALER}`, namespace)).toBe(true);
  expect(await may(account, "update", `configmaps/${AUTOSCALER}-status`, namespace)).toBe(true);
  expect(await may(account, "update", "configmaps/other", namespace)).toBe(false);
  expect(await may(account, "get", "configmaps", "kube-system")).toBe(false);
}

it("runs a restricted pod for the pools that have min and max, under an account of its own", async () => {
  const { kube, namespace } = await install(VALUES);
  const { pod, account } = await podOf(kube, namespace, AUTOSCALER);
  await kube.create({ apiVersion: "v1", kind: "Pod", metadata: { name: "admitted" }, spec: pod.spec });
  expect(pod.spec.containers).toMatchObject([
    {
      args: [
        "--cloud-provider=mcm",
        `--namespace=${namespace}`,
        "--max-node-provision-time=30m",
        "--enforce-node-group-min-size=true",
        `--nodes=0:1000000:${namespace}.burst`,
        `--nodes=2:5:${namespace}.workers`,
        "--expander=priority",
      ],
      env: [{ name: "CONTROL_NAMESPACE", value: namespace }],
    },
  ]);
  expect((await kube.list("MachineDeployment")).map(({ spec }) => spec.replicas)).toEqual([undefined, 1, 2]);
  await expectRightsOnMachines(account, namespace);
  await expectRightsInTarget(account, namespace);
  expect(await may(account, "delete", "nodes")).toBe(false);
});

it("reaches a separate target cluster with the controller's kubeconfig", async () => {
  const values = { ...VALUES, target: { kubeconfigSecret: { name: "target", key: "config" } } };
  const { kube, namespace, account: controller } = await install(values);
  const { pod, account } = await podOf(kube, namespace, AUTOSCALER);
  await kube.create({ apiVersion: "v1", kind: "Pod", metadata: { name: "admitted" }, spec: pod.spec });
  const [{ args, env, volumeMounts }] = pod.spec.containers;
  const path = `${volumeMounts[0].mountPath}/config`;
  expect(args).toContain(`--kubeconfig=${path}`);
  expect(env).toContainEqual({ name: "TARGET_KUBECONFIG", value: path });
  expect(pod.spec.volumes).toMatchObject([{ name: volumeMounts[0].name, secret: { secretName: "target" } }]);
  await expectRightsOnMachines(account, namespace);
  expect(await may(account, "list", "nodes")).toBe(false);

  await prepareTarget(namespace, values);
  await expect.poll(() => may(controller, "create", "configmaps", namespace), { timeout: 60_000 }).toBe(true);
  await expectRightsInTarget(controller, namespace);
});

it("lets no selector take the one pod for the other, whatever podLabels say", async () => {
  const podLabels = { "app.kubernetes.io/name": "mcm-driver" };
  const objects = await renderChart("any", { ...VALUES, podLabels, monitoring: { podMonitor: { enabled: true } } });
  const pods = objects.filter(({ kind }) => kind === "Deployment");
  function selectedBy({ spec }: KubeObject): string[] {
    const wanted = Object.entries(spec.selector.matchLabels);
    return pods
      .filter((pod) => wanted.every(([key, value]) => pod.spec.template.metadata.labels[key] === value))
      .map(({ metadata }) => metadata.name);
  }
  expect(pods.map(selectedBy)).toEqual([[AUTOSCALER], [CONTROLLER]]);
  expect(objects.filter(({ kind }) => kind === "PodMonitor").map(selectedBy)).toEqual([[CONTROLLER]]);
});

it("renders no size without a cluster, so that a sync resets no pool", async () => {
  const pools = (await renderChart("any", VALUES)).filter(({ kind }) => kind === "MachineDeployment");
  expect(pools.map(({ spec }) => spec.replicas)).toEqual([undefined, 1, undefined]);
});

it("renders nothing for the autoscaler while it is off, and then lets replicas stand beside min and max", async () => {
  const machineDeployments = { pool: { class: "small", min: 1, max: 5, replicas: 3 } };
  for (const values of [{}, { autoscaler: null }]) {
    const objects = await renderChart("any", { ...values, machineDeployments });
    expect(objects.map(({ metadata }) => metadata.name).join()).not.toContain("autoscaler");
    expect(objects.find(({ kind }) => kind === "MachineDeployment")?.spec.replicas).toBe(3);
  }
});

/** A release that Helm itself has installed, and what its service accounts may do. No program runs in it. */
import { CHART, helm, objectsIn, openCluster, RELEASE } from "./cluster.js";
import type { Kube, KubeObject } from "./kube.js";
import { uniqueName } from "./machines.js";

/** The Deployment of the manager and the sidecar. */
export const CONTROLLER = "machine-controller-manager";

/** Installs it in a namespace that admits only restricted pods. `pod` and `account` are the controller's. */
export async function install(values: KubeObject) {
  const { admin } = await openCluster();
  const namespace = uniqueName("chart");
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await admin.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } });
  await helm(namespace, "install", RELEASE, CHART, `--set-json=${JSON.stringify(values)}`);
  const kube = admin.in(namespace);
  return { kube, namespace, ...(await podOf(kube, namespace, CONTROLLER)) };
}

/** By name. */
export async function deployments(admin: Kube, namespace: string): Promise<KubeObject> {
  const { items } = await admin.request("GET", `/apis/apps/v1/namespaces/${namespace}/deployments`);
  return Object.fromEntries(items.map((item: KubeObject) => [item.metadata.name, item]));
}

/** A Deployment's pod template, and a client with its service account. */
export async function podOf(admin: Kube, namespace: string, deployment: string) {
  const pod: KubeObject = (await deployments(admin, namespace))[deployment].spec.template;
  const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${pod.spec.serviceAccountName}`;
  const { status } = await admin.request("POST", `${account}/token`, { spec: {} });
  return { pod, account: admin.as(status.token) };
}

/** `what` is written as for kubectl: RESOURCE[.GROUP][/NAME]. */
export async function may(account: Kube, verb: string, what: string, namespace = ""): Promise<boolean> {
  const [, resource, group, name] = /^([^./]+)(?:\.([^/]+))?(?:\/(.+))?$/.exec(what) ?? [];
  const spec = { resourceAttributes: { verb, resource, group, name, namespace } };
  const review = { apiVersion: "authorization.k8s.io/v1", kind: "SelfSubjectAccessReview", spec };
  return (await account.create(review)).status.allowed;
}

/** Does what docs/helm.md says for a separate target cluster. The lab's one API server stands for both. */
export async function prepareTarget(namespace: string, values: KubeObject): Promise<void> {
  const text = await helm(
    namespace,
    "template",
    RELEASE,
    CHART,
    `--set-json=${JSON.stringify(values)}`,
    "--set=target.kubeconfigSecret.name=",
    "--kube-version=1.34",
    "--show-only=templates/serviceaccount.yaml",
    "--show-only=templates/target-*.yaml",
  );
  const { admin } = await openCluster();
  for (const object of objectsIn(text)) await admin.apply(object);
}

/** The rights that Gardener gives the pod, no more and no fewer. The lab's one API server stands for both clusters. */
import { openCluster, RELEASE } from "./cluster.js";

const RBAC = "rbac.authorization.k8s.io";
const ALL = "create get list watch patch update delete deletecollection";
const KINDS = ["machineclasses", "machinedeployments", "machines", "machinesets"];

function rule(groups: string, resources: string, verbs: string, resourceNames?: string[]): object {
  return { apiGroups: groups.split(" "), resources: resources.split(" "), verbs: verbs.split(" "), resourceNames };
}

const CONTROL = [
  rule("machine.sapcloud.io", KINDS.map((kind) => `${kind} ${kind}/status`).join(" "), ALL),
  rule("", "secrets", ALL),
  rule(" events.k8s.io", "events", "get list create patch update"),
  rule("coordination.k8s.io", "leases", "create"),
  rule("coordination.k8s.io", "leases", "get watch update", ["machine-controller", "machine-controller-manager"]),
];
const TARGET = [
  rule("", "nodes nodes/status endpoints replicationcontrollers pods persistentvolumes persistentvolumeclaims", ALL),
  rule("", "pods/eviction", "create"),
  rule("apps", "replicasets statefulsets daemonsets deployments", ALL),
  rule("batch", "jobs cronjobs", ALL),
  rule("policy", "poddisruptionbudgets", "list watch"),
  rule("storage.k8s.io", "volumeattachments", "get list watch delete"),
];
const TOKENS = [rule("", "secrets", "create delete get list")];

/** For `openSite`'s `install`, in place of the chart. */
export async function grantGardenersRights(site: string): Promise<void> {
  const { admin } = await openCluster();
  await admin.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: RELEASE, namespace: site } });
  const subjects = [{ kind: "ServiceAccount", name: RELEASE, namespace: site }];
  for (const [namespace, rules] of [
    [site, CONTROL],
    [undefined, TARGET],
    ["kube-system", TOKENS],
  ] as const) {
    const kind = namespace ? "Role" : "ClusterRole";
    const common = { apiVersion: `${RBAC}/v1`, metadata: { name: site, namespace } };
    await admin.apply({ ...common, kind, rules });
    await admin.apply({ ...common, kind: `${kind}Binding`, subjects, roleRef: { apiGroup: RBAC, kind, name: site } });
  }
}

import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { buildPrograms } from "./build.js";
import { Kube, type KubeObject } from "./kube.js";
import { ROOT, run, waitFor } from "./processes.js";

export const KUBERNETES_LAB = join(ROOT, "test/lab/kubernetes");
export const CHART = join(ROOT, "charts/mcm-driver");
/** The chart's release, and so its service account, in every namespace. */
export const RELEASE = "mcm";

export interface Cluster {
  admin: Kube;
  /** The path of the administrator's kubeconfig. */
  kubeconfig: string;
}

let cluster: Promise<Cluster> | undefined;

/** The Kubernetes lab with MCM's kinds. It is started if need be, and left running. */
export function openCluster(): Promise<Cluster> {
  cluster ??= connect();
  return cluster;
}

/** What the chart renders for a release in `namespace`. */
export async function renderChart(namespace: string, values: KubeObject = {}): Promise<KubeObject[]> {
  const settings = Object.entries(values).map(([key, value]) => `--set-json=${key}=${JSON.stringify(value)}`);
  const text = await run("helm", ["template", RELEASE, CHART, `--namespace=${namespace}`, ...settings]);
  return objectsIn(text);
}

export function objectsIn(text: string): KubeObject[] {
  return parseAllDocuments(text, { version: "1.1" }).flatMap((document) => document.toJS() ?? []);
}

/** Helm itself, as the administrator. */
export async function helm(namespace: string, ...args: string[]): Promise<string> {
  return run("helm", [...args, `--namespace=${namespace}`, `--kubeconfig=${(await openCluster()).kubeconfig}`]);
}

/** kubectl itself, as the administrator. */
export async function kubectl(namespace: string, ...args: string[]): Promise<string> {
  const { kubeconfig } = await openCluster();
  const [, program = ""] = /^KUBECTL=(.*)/m.exec(await run(KUBERNETES_LAB, ["status"])) ?? [];
  const cache = join(dirname(kubeconfig), "kubectl-cache");
  return run(program, [...args, `--namespace=${namespace}`, `--kubeconfig=${kubeconfig}`, `--cache-dir=${cache}`]);
}

async function connect(): Promise<Cluster> {
  const [kubeconfig, { crds }] = await Promise.all([run(KUBERNETES_LAB, ["up"]), buildPrograms()]);
  const { clusters, users } = parse(await readFile(kubeconfig, "utf8"));
  const { server, "certificate-authority-data": ca } = clusters[0].cluster;
  const admin = new Kube(server, atob(ca), users[0].user.token);
  for (const file of await readdir(crds)) {
    const definition = parse(await readFile(join(crds, file), "utf8"));
    await waitFor(`${file} to be served`, async () => {
      const { status } = await admin.apply(definition);
      return status?.conditions?.some(({ type, status }: KubeObject) => type === "Established" && status === "True");
    });
  }
  return { admin, kubeconfig };
}

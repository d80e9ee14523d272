/** A namespace with MCM running in it, as a Gardener seed has one for each cluster. Nothing here needs vitest. */
import { link, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { bundle } from "../../../scripts/bundle.js";
import { buildPrograms } from "./build.js";
import { type Cluster, openCluster, RELEASE, renderChart } from "./cluster.js";
import type { KubeObject } from "./kube.js";
import { joinNode, runKubelets } from "./kubelet.js";
import { MachineObjects, phaseOf, uniqueName } from "./machines.js";
import { freePort, type Running, start, type Variables, type WaitOptions, waitFor } from "./processes.js";

export interface SiteOptions {
  /** The start of the namespace's name. */
  name: string;
  /** The bundled `mcm-driver`, if there is one already: `inject("command")` in a test. */
  command?: string;
  /** The chart's values, given the site's namespace. The namespace that `external.namespace` names is created. */
  values?(namespace: string): KubeObject;
  /** Installs the chart, instead of applying what it renders for `values`. */
  install?(namespace: string): Promise<unknown>;
  /** With false, no Machine joins until `join` or `startKubelets` is called. */
  kubelet?: boolean;
}

export interface StartOptions {
  /** Another program that takes the same arguments. */
  binary?: string;
  /** Given after Gardener's, so they override those. */
  args?: string[];
  env?: Variables;
}

export interface Controller extends Running {
  /** Where /healthz and /metrics are. */
  url: string;
  /** For our sidecar, the driver's. */
  childPids(): Promise<number[]>;
}

/** Gardener's arguments for a provider sidecar, and an address that keeps it on loopback. */
export function gardenerArguments(namespace: string, port: number, control: string, target: string): string[] {
  return [
    `--control-kubeconfig=${control}`,
    "--kube-api-qps=100",
    "--kube-api-burst=200",
    "--machine-creation-timeout=20m",
    "--machine-drain-timeout=2h",
    "--machine-health-timeout=10m",
    "--machine-safety-apiserver-statuscheck-timeout=30s",
    "--machine-safety-apiserver-statuscheck-period=1m",
    "--machine-safety-orphan-vms-period=30m",
    `--namespace=${namespace}`,
    `--port=${port}`,
    `--target-kubeconfig=${target}`,
    "--v=3",
    "--address=127.0.0.1",
  ];
}

/** Makes a new namespace with the chart's objects. Its programs will run as the chart's service account. */
export async function openSite({ name, command, kubelet = true, ...chart }: SiteOptions): Promise<Site> {
  const [cluster, { bridge }] = await Promise.all([openCluster(), buildPrograms()]);
  const namespace = uniqueName(name);
  const values = chart.values?.(namespace) ?? {};
  for (const name of [namespace, values.external?.namespace].filter(Boolean)) {
    await cluster.admin.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  }
  if (chart.install) await chart.install(namespace);
  else for (const object of await renderChart(namespace, values)) await cluster.admin.apply(object);
  const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${RELEASE}`;
  const { status } = await cluster.admin.request("POST", `${account}/token`, { spec: { expirationSeconds: 86_400 } });

  const site = new Site(cluster, namespace, await mkdtemp(join(tmpdir(), "mcm-driver-site-")), status.token, kubelet);
  await writeFile(site.kubeconfig, cluster.admin.as(status.token).kubeconfig());
  // As in the image: the bridge finds the driver beside itself.
  await link(bridge, site.bridge);
  const driver = join(site.folder, "mcm-driver");
  await (command ? symlink(dirname(command), driver) : bundle(driver));
  return site;
}

export class Site extends MachineObjects {
  /** Removed by `close`. */
  readonly folder: string;
  readonly bridge: string;
  /** The token of the chart's service account, and the path of a kubeconfig with it. */
  readonly token: string;
  readonly kubeconfig: string;
  readonly adminKubeconfig: string;
  readonly #controllers: Controller[] = [];
  readonly #closing = new AbortController();
  #kubelets: Promise<void> | undefined;

  constructor(cluster: Cluster, namespace: string, folder: string, token: string, kubelet: boolean) {
    super(cluster.admin, namespace);
    this.folder = folder;
    this.bridge = join(folder, "machine-controller");
    this.token = token;
    this.kubeconfig = join(folder, "kubeconfig");
    this.adminKubeconfig = cluster.kubeconfig;
    if (kubelet) this.startKubelets();
  }

  /** From now on, each Machine with a server joins by itself. */
  startKubelets(): void {
    this.#kubelets ??= runKubelets(this.kube, this.#closing.signal);
  }

  /** Upstream's manager, which MachineDeployments need. */
  async startManager({ binary, args = [], env }: StartOptions = {}): Promise<Controller> {
    const clusters = [`--target-kubeconfig=${this.kubeconfig}`, `--namespace=${this.namespace}`];
    const argumentsFor = (port: number): string[] => [...clusters, "--address=127.0.0.1", `--port=${port}`, ...args];
    return this.startController(binary ?? (await buildPrograms()).manager, argumentsFor, env);
  }

  startSidecar({ binary = this.bridge, args = [], env }: StartOptions = {}): Promise<Controller> {
    const { namespace, kubeconfig } = this;
    const argumentsFor = (port: number): string[] => gardenerArguments(namespace, port, kubeconfig, kubeconfig);
    return this.startController(binary, (port) => [...argumentsFor(port), ...args], env);
  }

  /** Starts a program that serves /healthz on the port, and returns once that answers. `close` stops it. */
  async startController(binary: string, args: (port: number) => string[], env?: Variables): Promise<Controller> {
    const port = await freePort();
    const running = start(binary, args(port), env);
    const controller = { ...running, url: `http://127.0.0.1:${port}`, childPids: () => childrenOf(running.pid) };
    this.#controllers.push(controller);
    await this.waitFor(`${binary} to be healthy`, async () => {
      if (running.hasExited()) throw new Error(`${binary} ended with ${await running.exited}:\n${running.log()}`);
      return (await fetch(`${controller.url}/healthz`).catch(() => undefined))?.ok;
    });
    return controller;
  }

  /** Stands in for one machine's kubelet. */
  join(nodeName: string): Promise<void> {
    return joinNode(this.kube, nodeName);
  }

  /** When the time is up, the error shows the Machines and the end of each log. */
  waitFor: typeof waitFor = (what, look, options) => waitFor(what, look, { report: () => this.report(), ...options });

  /** Waits until there are exactly `count` Machines, all in `phase`. */
  waitForMachines(count: number, phase = "Running", options?: WaitOptions): Promise<KubeObject[]> {
    const look = async (): Promise<KubeObject[] | false> => {
      const machines = await this.machines();
      return machines.length === count && machines.every((machine) => phaseOf(machine) === phase) && machines;
    };
    return this.waitFor(`${count} Machines, all ${phase}`, look, options);
  }

  waitForPhase(name: string, phase: string, options?: WaitOptions): Promise<KubeObject> {
    const look = async (): Promise<KubeObject | undefined> => {
      const machine = await this.kube.get("Machine", name);
      return phaseOf(machine) === phase ? machine : undefined;
    };
    return this.waitFor(`Machine ${name} to be ${phase}`, look, options);
  }

  /** The log lines in which the API server refused a request: rights that the chart lacks. */
  refusals(): string[] {
    return this.#controllers.flatMap(
      ({ log }) => log().match(/.*is forbidden: (User|ValidatingAdmissionPolicy).*/g) ?? [],
    );
  }

  async report(): Promise<string> {
    const machines = (await this.machines()).map(
      (machine) => `${machine.metadata.name} ${phaseOf(machine)}: ${machine.status?.lastOperation?.description}`,
    );
    const logs = this.#controllers.map(({ pid, log }) => `--- process ${pid}\n${log().slice(-4000)}`);
    return [...machines, ...logs].join("\n");
  }

  /** Stops the programs. The namespace stays, as does whatever its Machines still have in a cloud. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([this.#kubelets, ...this.#controllers.map(({ stop }) => stop())]);
    await rm(this.folder, { recursive: true, force: true });
  }
}

async function childrenOf(parent: number): Promise<number[]> {
  const pids = (await readdir("/proc")).filter((entry) => /^\d+$/.test(entry));
  const statuses = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/status`, "utf8").catch(() => "")));
  return pids.filter((_, index) => statuses[index]?.includes(`\nPPid:\t${parent}\n`)).map(Number);
}

import { randomBytes } from "node:crypto";
import { type Kube, type KubeObject, MACHINE_API } from "./kube.js";

/** User data that shows what the controller filled in. `tokenIn` reads it back. */
export const USER_DATA = "#!/bin/sh\njoin --name=<<MACHINE_NAME>> --token=<<BOOTSTRAP_TOKEN>>\n";

export function tokenIn(userData: string): string {
  const token = /--token=(\w{6}\.\w{16})/.exec(userData)?.[1];
  if (!token) throw new Error("the user data holds no bootstrap token");
  return token;
}

/** Nodes are cluster-wide, and so are bootstrap tokens, whose IDs come from the end of a Machine's name. */
export function uniqueName(prefix: string): string {
  const letters = [...randomBytes(5)].map((byte) => (byte % 36).toString(36));
  return `${prefix}-${letters.join("")}`;
}

export function nameOf(machine: KubeObject): string {
  return machine.metadata.name;
}

export function phaseOf(machine: KubeObject | undefined): string {
  return machine?.status?.currentStatus?.phase ?? "";
}

export interface ClassOptions {
  name: string;
  provider: string;
  providerSpec: object;
  /** The credentials. `userData` is USER_DATA unless it is among them. */
  secret?: Record<string, string>;
  /** Gives the class a nodeTemplate with this zone. */
  zone?: string;
}

export interface DeploymentOptions {
  name: string;
  className: string;
  replicas: number;
  /** Further fields of each Machine's spec, such as creationTimeout. */
  spec?: object;
}

/** Makes MCM's objects in one namespace. Applying a class or a MachineDeployment again changes it. */
export class MachineObjects {
  /** The administrator, in this namespace. */
  readonly kube: Kube;
  readonly namespace: string;

  constructor(admin: Kube, namespace: string) {
    this.kube = admin.in(namespace);
    this.namespace = namespace;
  }

  /** As Gardener does it: user data in one Secret, and the credentials in another. */
  async applyClass({ name, provider, providerSpec, secret = {}, zone }: ClassOptions): Promise<void> {
    const { userData = USER_DATA, ...credentials } = secret;
    const capacity = { cpu: "1", gpu: "0", memory: "1Gi" };
    await this.kube.apply({
      apiVersion: MACHINE_API,
      kind: "MachineClass",
      metadata: { name },
      provider,
      providerSpec,
      secretRef: await this.#applySecret(name, { userData }),
      credentialsSecretRef: await this.#applySecret(`${name}-credentials`, credentials),
      nodeTemplate: zone && { capacity, instanceType: "test", region: "test", zone },
    });
  }

  async applyDeployment({ name, className, replicas, spec }: DeploymentOptions): Promise<void> {
    // Gardener's defaults.
    const rollingUpdate = { maxSurge: 1, maxUnavailable: 0 };
    await this.kube.apply({
      apiVersion: MACHINE_API,
      kind: "MachineDeployment",
      metadata: { name },
      spec: {
        replicas,
        strategy: { type: "RollingUpdate", rollingUpdate },
        selector: { matchLabels: { name } },
        template: { metadata: { labels: { name } }, spec: machineSpec(className, spec) },
      },
    });
  }

  async scale(deployment: string, replicas: number): Promise<void> {
    await this.kube.patch("MachineDeployment", deployment, { spec: { replicas } });
  }

  /** Returns the Machine's name. It needs no manager. */
  async createMachine(className: string, name = uniqueName(className), spec: object = {}): Promise<string> {
    const metadata = { name };
    await this.kube.create({ apiVersion: MACHINE_API, kind: "Machine", metadata, spec: machineSpec(className, spec) });
    return name;
  }

  /** Any edit of a class makes the controller try each of its Machines again at once. */
  async touchClass(name: string): Promise<void> {
    await this.kube.patch("MachineClass", name, { metadata: { annotations: { touched: uniqueName("at") } } });
  }

  machines(): Promise<KubeObject[]> {
    return this.kube.list("Machine");
  }

  async #applySecret(name: string, values: Record<string, string>): Promise<{ name: string; namespace: string }> {
    const data = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
    await this.kube.apply({ apiVersion: "v1", kind: "Secret", metadata: { name }, data: Object.fromEntries(data) });
    return { name, namespace: this.namespace };
  }
}

function machineSpec(className: string, spec: object | undefined): object {
  return { class: { kind: "MachineClass", name: className }, ...spec };
}

import { Agent } from "node:https";
import axios, { type AxiosInstance } from "axios";

// biome-ignore lint/suspicious/noExplicitAny: tests read objects of many kinds, and assert what they find
export type KubeObject = Record<string, any>;

export const MACHINE_API = "machine.sapcloud.io/v1alpha1";

const CLUSTER_WIDE = /^(Namespace|Node|PersistentVolume|Cluster.*|CustomResourceDefinition|Self.*Review|Validating.*)$/;

/** As much of a Kubernetes client as the tests need. A kind that starts with Machine is MCM's; any other is core. */
export class Kube {
  readonly server: string;
  /** In PEM. */
  readonly ca: string;
  readonly #token: string;
  readonly #namespace: string;
  readonly #http: AxiosInstance;

  constructor(server: string, ca: string, token: string, namespace = "default") {
    this.server = server;
    this.ca = ca;
    this.#token = token;
    this.#namespace = namespace;
    this.#http = axios.create({
      baseURL: server,
      httpsAgent: new Agent({ ca, keepAlive: true }),
      proxy: false,
      headers: { Authorization: `Bearer ${token}` },
      validateStatus: null,
    });
  }

  in(namespace: string): Kube {
    return new Kube(this.server, this.ca, this.#token, namespace);
  }

  as(token: string): Kube {
    return new Kube(this.server, this.ca, token, this.#namespace);
  }

  kubeconfig(): string {
    const cluster = { server: this.server, "certificate-authority-data": btoa(this.ca) };
    return JSON.stringify({
      apiVersion: "v1",
      kind: "Config",
      "current-context": "lab",
      clusters: [{ name: "lab", cluster }],
      users: [{ name: "lab", user: { token: this.#token } }],
      contexts: [{ name: "lab", context: { cluster: "lab", user: "lab" } }],
    });
  }

  /** Server-side apply, which refuses unknown fields. */
  apply(object: KubeObject): Promise<KubeObject> {
    const path = `${this.#path(object.kind, object.apiVersion, object.metadata.namespace)}/${object.metadata.name}`;
    const query = "fieldManager=e2e&force=true&fieldValidation=Strict";
    return this.request("PATCH", `${path}?${query}`, object, "application/apply-patch+yaml");
  }

  create(object: KubeObject): Promise<KubeObject> {
    return this.request("POST", this.#path(object.kind, object.apiVersion, object.metadata?.namespace), object);
  }

  async get(kind: string, name: string): Promise<KubeObject | undefined> {
    return (await this.list(kind, `fieldSelector=metadata.name%3D${name}`))[0];
  }

  async list(kind: string, query = ""): Promise<KubeObject[]> {
    return (await this.request("GET", `${this.#path(kind)}?${query}`)).items;
  }

  /** A JSON merge patch. */
  patch(kind: string, name: string, patch: KubeObject): Promise<KubeObject> {
    return this.request("PATCH", `${this.#path(kind)}/${name}`, patch, "application/merge-patch+json");
  }

  delete(kind: string, name: string): Promise<KubeObject> {
    return this.request("DELETE", `${this.#path(kind)}/${name}`);
  }

  /** The user name that the token authenticates as. */
  async whoami(): Promise<string> {
    const review = await this.create({ apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" });
    return review.status.userInfo.username;
  }

  async request(method: string, url: string, body?: KubeObject, type = "application/json"): Promise<KubeObject> {
    const headers = { "Content-Type": type };
    const { status, data } = await this.#http.request({ method, url, headers, data: body && JSON.stringify(body) });
    if (status >= 300) throw Object.assign(new Error(`${method} ${url}: ${status} ${data.message}`), { status });
    return data;
  }

  #path(kind: string, version = kind.startsWith("Machine") ? MACHINE_API : "v1", namespace = this.#namespace): string {
    const scope = CLUSTER_WIDE.test(kind) ? "" : `/namespaces/${namespace}`;
    const plural = kind.toLowerCase().replace(/y$/, "ie") + (kind.endsWith("s") ? "es" : "s");
    return `${version === "v1" ? "/api" : "/apis"}/${version}${scope}/${plural}`;
  }
}

import { CoreV1Api, PatchStrategy, setHeaderOptions, type V1Secret } from "@kubernetes/client-node";
import { readPages } from "../../../kit/index.js";
import { ignoreGone } from "../errors.js";
import type { Connection } from "./connection.js";

/** With this, a list leaves out the user data of every Machine. */
const METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
/** As kubectl asks for. */
const PAGE_SIZE = 500;

/** What we read of a request Secret. */
export interface Request {
  name: string;
  uid: string;
  resourceVersion: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  finalizers: string[];
  terminating: boolean;
  createdAt: number | undefined;
  /** In base64. Empty in a list. */
  data: Record<string, string>;
}

/** The Secrets of the requests' namespace, for one caller. */
export class Secrets {
  readonly namespace: string;
  readonly #connection: Connection;
  readonly #signal: AbortSignal;

  constructor(connection: Connection, namespace: string, signal: AbortSignal) {
    this.namespace = namespace;
    this.#connection = connection;
    this.#signal = signal;
  }

  /** For messages. */
  describe(name: string): string {
    return `Secret ${this.namespace}/${name}`;
  }

  /** Undefined only on the API server's own word. */
  get(name: string): Promise<Request | undefined> {
    const api = this.#api(`read ${this.describe(name)}`);
    return api.readNamespacedSecret({ namespace: this.namespace, name }).then(toRequest, ignoreGone);
  }

  list(labelSelector: string): Promise<Request[]> {
    const action = `list the Secrets of namespace ${this.namespace}`;
    const options = setHeaderOptions("Accept", METADATA_ONLY);
    return readPages(action, async (_continue) => {
      const query = { namespace: this.namespace, labelSelector, limit: PAGE_SIZE, _continue };
      const { items, metadata } = await this.#api(action).listNamespacedSecret(query, options);
      // This form has null where there is nothing.
      return { items: (items ?? []).map(toRequest), next: metadata?._continue };
    });
  }

  async create(body: V1Secret, dryRun?: "All"): Promise<Request> {
    const api = this.#api(`create a Secret in namespace ${this.namespace}`);
    return toRequest(await api.createNamespacedSecret({ namespace: this.namespace, body, dryRun }));
  }

  /** Fails if the Secret has changed since it was read. */
  async patch(
    { name, uid, resourceVersion }: Request,
    change: { metadata?: object; data?: Record<string, string | null> },
  ): Promise<Request> {
    const api = this.#api(`change ${this.describe(name)}`);
    const body = { ...change, metadata: { ...change.metadata, uid, resourceVersion } };
    const options = setHeaderOptions("Content-Type", PatchStrategy.MergePatch);
    return toRequest(await api.patchNamespacedSecret({ namespace: this.namespace, name, body }, options));
  }

  async delete({ name, uid }: Request): Promise<void> {
    const api = this.#api(`delete ${this.describe(name)}`);
    await api
      .deleteNamespacedSecret({ namespace: this.namespace, name, body: { preconditions: { uid } } })
      .catch(ignoreGone);
  }

  may(verb: string): Promise<boolean> {
    return this.#connection.may({ namespace: this.namespace, resource: "secrets", verb }, this.#signal);
  }

  #api(action: string): CoreV1Api {
    return new CoreV1Api(this.#connection.configuration(action, this.#signal));
  }
}

function toRequest({ metadata = {}, data = {} }: V1Secret): Request {
  const { name = "", uid = "", resourceVersion = "", labels = {}, annotations = {}, finalizers = [] } = metadata;
  const terminating = Boolean(metadata.deletionTimestamp);
  const createdAt = metadata.creationTimestamp?.getTime();
  return { createdAt, name, uid, resourceVersion, labels, annotations, finalizers, terminating, data };
}

import { CoreV1Api, PatchStrategy, setHeaderOptions, type V1Secret } from "@kubernetes/client-node";
import { readPages } from "../../../kit/index.js";
import { ignoreGone } from "../errors.js";
import type { Connection } from "./connection.js";

/** With this Accept header, a list returns only metadata, and so does not transfer every Machine's user data. */
const METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
/** The same page size as kubectl uses. */
const PAGE_SIZE = 500;

/** The fields that we read from a request: the Secret through which the driver asks the service for an instance. */
export interface Request {
  name: string;
  uid: string;
  resourceVersion: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  finalizers: string[];
  terminating: boolean;
  createdAt: number | undefined;
  /** The Secret's data, in base64. It is empty if the Secret came from a list. */
  data: Record<string, string>;
}

/** Reads and writes the Secrets in the requests' namespace, with the abort signal of one call. */
export class Secrets {
  readonly namespace: string;
  readonly #connection: Connection;
  readonly #signal: AbortSignal;

  constructor(connection: Connection, namespace: string, signal: AbortSignal) {
    this.namespace = namespace;
    this.#connection = connection;
    this.#signal = signal;
  }

  /** Names a Secret in messages. */
  describe(name: string): string {
    return `Secret ${this.namespace}/${name}`;
  }

  /** Returns undefined only if the API server itself says that the Secret does not exist. */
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
      // An empty metadata-only list has null for `items`.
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

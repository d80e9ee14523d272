import { CustomObjectsApi, PatchStrategy, setHeaderOptions, type V1ObjectMeta } from "@kubernetes/client-node";
import type { Machine } from "../../../kit/index.js";
import { ignoreGone } from "../errors.js";
import type { Connection } from "./connection.js";

const KIND = { group: "machine.sapcloud.io", version: "v1alpha1", plural: "machines" };

/** Reads and annotates Machine objects, with the abort signal of one call. */
export class Machines {
  readonly #connection: Connection;
  readonly #signal: AbortSignal;

  constructor(connection: Connection, signal: AbortSignal) {
    this.#connection = connection;
    this.#signal = signal;
  }

  /** Reads the Machine's current annotations. A call can carry an older copy of its Machine. */
  async annotations({ namespace, name }: Machine): Promise<Record<string, string>> {
    const read = this.#api(`read Machine ${namespace}/${name}`).getNamespacedCustomObject({ ...KIND, namespace, name });
    const object: { metadata: V1ObjectMeta } | undefined = await read.catch(ignoreGone);
    return object?.metadata.annotations ?? {};
  }

  async annotate({ namespace, name, uid }: Machine, annotations: Record<string, string>): Promise<void> {
    const request = { ...KIND, namespace, name, body: { metadata: { uid, annotations } } };
    const options = setHeaderOptions("Content-Type", PatchStrategy.MergePatch);
    await this.#api(`annotate Machine ${namespace}/${name}`)
      .patchNamespacedCustomObject(request, options)
      .catch(ignoreGone);
  }

  may(verb: string, namespace: string): Promise<boolean> {
    return this.#connection.may({ namespace, group: KIND.group, resource: KIND.plural, verb }, this.#signal);
  }

  #api(action: string): CustomObjectsApi {
    return new CustomObjectsApi(this.#connection.configuration(action, this.#signal));
  }
}

import { CustomObjectsApi, PatchStrategy, setHeaderOptions, type V1ObjectMeta } from "@kubernetes/client-node";
import type { Machine } from "../../../driver/provider.js";
import { ifAbsent } from "../errors.js";
import type { Cluster } from "./cluster.js";
import type { Secrets } from "./secrets.js";

const KIND = { group: "machine.sapcloud.io", version: "v1alpha1", plural: "machines" };

/** The Machine objects, for one caller. */
export class Machines {
  readonly #cluster: Cluster;
  readonly #signal: AbortSignal;

  constructor(cluster: Cluster, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#signal = signal;
  }

  /** As they are now. A call can carry an older copy of its Machine. */
  async annotations({ namespace, name }: Machine): Promise<Record<string, string>> {
    const read = this.#api(`read Machine ${namespace}/${name}`).getNamespacedCustomObject({ ...KIND, namespace, name });
    const object: { metadata: V1ObjectMeta } | undefined = await read.catch(ifAbsent);
    return object?.metadata.annotations ?? {};
  }

  async annotate({ namespace, name, uid }: Machine, annotations: Record<string, string>): Promise<void> {
    const request = { ...KIND, namespace, name, body: { metadata: { uid, annotations } } };
    const options = setHeaderOptions("Content-Type", PatchStrategy.MergePatch);
    await this.#api(`annotate Machine ${namespace}/${name}`)
      .patchNamespacedCustomObject(request, options)
      .catch(ifAbsent);
  }

  may(verb: string, namespace: string): Promise<boolean> {
    return this.#cluster.may({ namespace, group: KIND.group, resource: KIND.plural, verb }, this.#signal);
  }

  #api(action: string): CustomObjectsApi {
    return new CustomObjectsApi(this.#cluster.configuration(action, this.#signal));
  }
}

/** All that a call reaches in the control cluster. */
export interface Control {
  secrets: Secrets;
  machines: Machines;
}

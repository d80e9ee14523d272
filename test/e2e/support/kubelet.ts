import { setTimeout as sleep } from "node:timers/promises";
import type { Kube } from "./kube.js";

/** All that the controller needs of a kubelet: a ready Node of the right name. */
export async function joinNode(kube: Kube, name: string): Promise<void> {
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  await kube.create({ apiVersion: "v1", kind: "Node", metadata: { name }, status });
}

/**
 * Joins each Machine of the namespace once, when it has a server, until the signal aborts. It does not wait for the
 * phase Pending, which a controller of MCM v0.62.0 never sets before the Node exists.
 */
export async function runKubelets(kube: Kube, signal: AbortSignal): Promise<void> {
  const joined = new Set<string>();
  while (!signal.aborted) {
    for (const machine of await kube.list("Machine")) {
      const { uid, labels } = machine.metadata;
      if (!machine.spec.providerID || !labels?.node || joined.has(uid)) continue;
      joined.add(uid);
      // A test may have joined it by hand.
      if (!(await kube.get("Node", labels.node))) await joinNode(kube, labels.node);
    }
    await sleep(250);
  }
}

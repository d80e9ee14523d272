import { stringify } from "yaml";
import type { SampleClass } from "../../simulators/shared/simulator.js";

/** A Secret and a MachineClass, as `-f` and `kubectl apply` read them. */
export function formatManifests(sample: SampleClass, name = "sample"): string {
  const { provider, providerSpec, secret, zone, nodeTemplate } = sample;
  const metadata = { name, namespace: "default" };
  const objects = [
    { apiVersion: "v1", kind: "Secret", metadata, stringData: secret },
    {
      apiVersion: "machine.sapcloud.io/v1alpha1",
      kind: "MachineClass",
      metadata,
      provider,
      ...(zone && { nodeTemplate: { ...nodeTemplate, zone } }),
      secretRef: metadata,
      providerSpec,
    },
  ];
  // Kubernetes reads YAML 1.1, where a bare `on` or `no` is not a string.
  const options = { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 };
  return objects.map((object) => stringify(object, options)).join("---\n");
}

/** Gardener's image vector. */
import { stringify } from "yaml";
import type { Image } from "./reference.js";

/** The providers that have a Gardener extension, whose image vector names a sidecar that this image can replace. */
export const SIDECAR_PROVIDERS = ["openstack", "stackit", "vsphere"];

export function sidecarOf(provider: string): string {
  return `machine-controller-manager-provider-${provider}`;
}

/** With a `targetVersion`, `runtimeVersion` or `architectures`, an entry would stand beside upstream's, not replace it. */
export function formatImageVector(sidecars: readonly string[], { repository, tag }: Image): string {
  return stringify(
    { images: sidecars.map((name) => ({ name, repository, tag })) },
    { compat: "yaml-1.1", lineWidth: 0 },
  );
}

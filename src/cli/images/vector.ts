/** Writes an override for Gardener's image vector, which is the list of the images that Gardener deploys. */
import { stringify } from "yaml";
import type { Image } from "./reference.js";

/** The providers that have a Gardener extension, whose image vector names a sidecar that this image can replace. */
export const SIDECAR_PROVIDERS = ["openstack", "stackit", "vsphere"];

export function sidecarOf(provider: string): string {
  return `machine-controller-manager-provider-${provider}`;
}

/**
 * The entries have no `targetVersion`, `runtimeVersion` or `architectures`. With one of those, an entry would be added
 * beside Gardener's own, and not replace it.
 */
export function formatImageVector(sidecars: readonly string[], { repository, tag }: Image): string {
  return stringify(
    { images: sidecars.map((name) => ({ name, repository, tag })) },
    { compat: "yaml-1.1", lineWidth: 0 },
  );
}

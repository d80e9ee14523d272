import { lazyEntry } from "../../kit/entry.js";
import type { ProviderEntry } from "../../kit/module.js";
import { csiHandle, volumeField } from "../shared/persistent-volume.js";

export const openstack: ProviderEntry = lazyEntry(
  {
    name: "OpenStack",
    volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
      volumeField(pvSpec, "cinder", "volumeID") ?? csiHandle(pvSpec, "cinder.csi.openstack.org"),
  },
  () => import("./module.js"),
);

import { lazyEntry } from "../../kit/entry.js";
import type { ProviderEntry } from "../../kit/module.js";
import { csiHandle, volumeField } from "../shared/persistent-volume.js";

export const vsphere: ProviderEntry = lazyEntry(
  {
    name: "vsphere",
    volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
      volumeField(pvSpec, "vsphereVolume", "volumePath") ?? csiHandle(pvSpec, "csi.vsphere.vmware.com"),
  },
  () => import("./module.js"),
);

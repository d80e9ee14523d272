import { lazyEntry } from "../../kit/entry.js";
import type { ProviderEntry } from "../../kit/module.js";
import { csiHandle } from "../shared/persistent-volume.js";

export const stackit: ProviderEntry = lazyEntry(
  {
    name: "stackit",
    /** Clusters that came from OpenStack keep volumes of Cinder's driver, which are STACKIT volumes too. */
    volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
      csiHandle(pvSpec, "block-storage.csi.stackit.cloud", "cinder.csi.openstack.org"),
  },
  () => import("./module.js"),
);

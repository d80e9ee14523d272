import { lazyEntry } from "../../kit/entry.js";
import type { ProviderEntry } from "../../kit/module.js";
import { volumeField } from "../shared/persistent-volume.js";

export const external: ProviderEntry = lazyEntry(
  {
    name: "external",
    /** The service's storage is unknown, so every CSI volume counts, but only in a cluster that has such machines. */
    volumeID: (pvSpec: Record<string, unknown>, inUse: boolean): string | undefined =>
      inUse ? volumeField(pvSpec, "csi", "volumeHandle") : undefined,
  },
  () => import("./module.js"),
);

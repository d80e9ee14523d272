import { lazyEntry } from "../../kit/entry.js";
import type { ProviderEntry } from "../../kit/module.js";
import { volumeField } from "../shared/persistent-volume.js";

export const external: ProviderEntry = lazyEntry(
  {
    name: "external",
    /**
     * We do not know which storage the service uses, so every CSI volume counts, but only if the cluster uses this
     * provider.
     */
    volumeID: (pvSpec: Record<string, unknown>, inUse: boolean): string | undefined =>
      inUse ? volumeField(pvSpec, "csi", "volumeHandle") : undefined,
  },
  () => import("./module.js"),
);

import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { valueAt } from "../../support/json.js";

export const external: ProviderEntry = {
  name: "external",
  /** The service's storage is unknown, so every CSI volume counts, but only in a cluster that has such machines. */
  volumeID(pvSpec: Record<string, unknown>, inUse: boolean): string | undefined {
    const handle = valueAt(pvSpec, "csi", "volumeHandle");
    return inUse && typeof handle === "string" ? handle : undefined;
  },
  load: async (): Promise<ProviderModule> => (await import("./module.js")).externalModule,
};

import { volumeField } from "../../kit/persistent-volume.js";
import type { ProviderEntry, ProviderModule } from "../../kit/provider.js";

export const external: ProviderEntry = {
  name: "external",
  /** The service's storage is unknown, so every CSI volume counts, but only in a cluster that has such machines. */
  volumeID: (pvSpec: Record<string, unknown>, inUse: boolean): string | undefined =>
    inUse ? volumeField(pvSpec, "csi", "volumeHandle") : undefined,
  load: async (): Promise<ProviderModule> => (await import("./module.js")).externalModule,
};

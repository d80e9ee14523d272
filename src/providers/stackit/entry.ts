import { csiHandle } from "../../kit/persistent-volume.js";
import type { ProviderEntry, ProviderModule } from "../../kit/provider.js";

export const stackit: ProviderEntry = {
  name: "stackit",
  /** Clusters that came from OpenStack keep volumes of Cinder's driver, which are STACKIT volumes too. */
  volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
    csiHandle(pvSpec, "block-storage.csi.stackit.cloud", "cinder.csi.openstack.org"),
  load: async (): Promise<ProviderModule> => (await import("./module.js")).stackitModule,
};

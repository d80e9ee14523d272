import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { csiHandle } from "../../support/persistent-volume.js";

export const stackit: ProviderEntry = {
  name: "stackit",
  /** Clusters that came from OpenStack keep volumes of Cinder's driver, which are STACKIT volumes too. */
  volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
    csiHandle(pvSpec, "block-storage.csi.stackit.cloud", "cinder.csi.openstack.org"),
  load: async (): Promise<ProviderModule> => (await import("./module.js")).stackitModule,
};

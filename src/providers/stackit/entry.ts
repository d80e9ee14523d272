import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { valueAt } from "../../support/json.js";

/** Clusters that came from OpenStack keep volumes of Cinder's driver, which are STACKIT volumes too. */
const CSI_DRIVERS: readonly unknown[] = ["block-storage.csi.stackit.cloud", "cinder.csi.openstack.org"];

export const stackit: ProviderEntry = {
  name: "stackit",
  volumeID(pvSpec: Record<string, unknown>): string | undefined {
    const handle = valueAt(pvSpec, "csi", "volumeHandle");
    return CSI_DRIVERS.includes(valueAt(pvSpec, "csi", "driver")) && typeof handle === "string" ? handle : undefined;
  },
  load: async (): Promise<ProviderModule> => (await import("./module.js")).stackitModule,
};

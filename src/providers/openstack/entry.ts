import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { valueAt } from "../../support/json.js";

export const CSI_DRIVER = "cinder.csi.openstack.org";

export const openstack: ProviderEntry = {
  name: "OpenStack",
  volumeID(pvSpec: Record<string, unknown>): string | undefined {
    const handle = valueAt(pvSpec, "csi", "driver") === CSI_DRIVER ? valueAt(pvSpec, "csi", "volumeHandle") : undefined;
    const id = valueAt(pvSpec, "cinder", "volumeID") ?? handle;
    return typeof id === "string" && id !== "" ? id : undefined;
  },
  load: async (): Promise<ProviderModule> => (await import("./module.js")).openstackModule,
};

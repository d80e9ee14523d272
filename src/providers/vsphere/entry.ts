import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { valueAt } from "../../support/json.js";

const CSI_DRIVER = "csi.vsphere.vmware.com";

export const vsphere: ProviderEntry = {
  name: "vsphere",
  volumeID(pvSpec: Record<string, unknown>): string | undefined {
    const handle = valueAt(pvSpec, "csi", "driver") === CSI_DRIVER ? valueAt(pvSpec, "csi", "volumeHandle") : undefined;
    const id = valueAt(pvSpec, "vsphereVolume", "volumePath") ?? handle;
    return typeof id === "string" && id !== "" ? id : undefined;
  },
  load: async (): Promise<ProviderModule> => (await import("./module.js")).vsphereModule,
};

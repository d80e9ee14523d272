import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { csiHandle, volumeField } from "../../support/persistent-volume.js";

export const vsphere: ProviderEntry = {
  name: "vsphere",
  volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
    volumeField(pvSpec, "vsphereVolume", "volumePath") ?? csiHandle(pvSpec, "csi.vsphere.vmware.com"),
  load: async (): Promise<ProviderModule> => (await import("./module.js")).vsphereModule,
};

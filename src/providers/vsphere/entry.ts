import { csiHandle, volumeField } from "../../kit/persistent-volume.js";
import type { ProviderEntry, ProviderModule } from "../../kit/provider.js";

export const vsphere: ProviderEntry = {
  name: "vsphere",
  volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
    volumeField(pvSpec, "vsphereVolume", "volumePath") ?? csiHandle(pvSpec, "csi.vsphere.vmware.com"),
  load: async (): Promise<ProviderModule> => (await import("./module.js")).vsphereModule,
};

import { csiHandle, volumeField } from "../../kit/persistent-volume.js";
import type { ProviderEntry, ProviderModule } from "../../kit/provider.js";

export const openstack: ProviderEntry = {
  name: "OpenStack",
  volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
    volumeField(pvSpec, "cinder", "volumeID") ?? csiHandle(pvSpec, "cinder.csi.openstack.org"),
  load: async (): Promise<ProviderModule> => (await import("./module.js")).openstackModule,
};

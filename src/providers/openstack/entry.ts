import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { csiHandle, volumeField } from "../../support/persistent-volume.js";

export const openstack: ProviderEntry = {
  name: "OpenStack",
  volumeID: (pvSpec: Record<string, unknown>): string | undefined =>
    volumeField(pvSpec, "cinder", "volumeID") ?? csiHandle(pvSpec, "cinder.csi.openstack.org"),
  load: async (): Promise<ProviderModule> => (await import("./module.js")).openstackModule,
};

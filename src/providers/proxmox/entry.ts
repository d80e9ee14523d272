import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { csiHandle } from "../../support/persistent-volume.js";

export const proxmox: ProviderEntry = {
  name: "Proxmox",
  volumeID: (pvSpec: Record<string, unknown>): string | undefined => csiHandle(pvSpec, "csi.proxmox.sinextra.dev"),
  load: async (): Promise<ProviderModule> => (await import("./module.js")).proxmoxModule,
};

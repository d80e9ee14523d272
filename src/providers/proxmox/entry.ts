import { csiHandle } from "../../kit/persistent-volume.js";
import type { ProviderEntry, ProviderModule } from "../../kit/provider.js";

export const proxmox: ProviderEntry = {
  name: "Proxmox",
  volumeID: (pvSpec: Record<string, unknown>): string | undefined => csiHandle(pvSpec, "csi.proxmox.sinextra.dev"),
  load: async (): Promise<ProviderModule> => (await import("./module.js")).proxmoxModule,
};

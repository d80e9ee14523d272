import type { ProviderEntry, ProviderModule } from "../../driver/provider.js";
import { valueAt } from "../../support/json.js";

const CSI_DRIVER = "csi.proxmox.sinextra.dev";

export const proxmox: ProviderEntry = {
  name: "Proxmox",
  volumeID(pvSpec: Record<string, unknown>): string | undefined {
    const handle = valueAt(pvSpec, "csi", "volumeHandle");
    return valueAt(pvSpec, "csi", "driver") === CSI_DRIVER && typeof handle === "string" ? handle : undefined;
  },
  load: async (): Promise<ProviderModule> => (await import("./module.js")).proxmoxModule,
};

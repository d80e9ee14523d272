import { lazyEntry } from "../../kit/entry.js";
import type { ProviderEntry } from "../../kit/module.js";
import { csiHandle } from "../shared/persistent-volume.js";

export const proxmox: ProviderEntry = lazyEntry(
  {
    name: "Proxmox",
    volumeID: (pvSpec: Record<string, unknown>): string | undefined => csiHandle(pvSpec, "csi.proxmox.sinextra.dev"),
  },
  () => import("./module.js"),
);

import { valueAt } from "../../support/json.js";

/** The text at a path of a PersistentVolumeSpec, unless it is absent or empty. */
export function volumeField(pvSpec: unknown, ...path: string[]): string | undefined {
  const value = valueAt(pvSpec, ...path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The handle of a volume of one of these CSI drivers. */
export function csiHandle(pvSpec: unknown, ...drivers: string[]): string | undefined {
  const isTheirs = drivers.includes(volumeField(pvSpec, "csi", "driver") ?? "");
  return isTheirs ? volumeField(pvSpec, "csi", "volumeHandle") : undefined;
}

import { valueAt } from "../../support/json.js";

/** Returns the string at a path in a PersistentVolumeSpec, or undefined if it is absent or empty. */
export function volumeField(pvSpec: unknown, ...path: string[]): string | undefined {
  const value = valueAt(pvSpec, ...path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Returns the volume's handle if the volume belongs to one of these CSI drivers. */
export function csiHandle(pvSpec: unknown, ...drivers: string[]): string | undefined {
  const isTheirs = drivers.includes(volumeField(pvSpec, "csi", "driver") ?? "");
  return isTheirs ? volumeField(pvSpec, "csi", "volumeHandle") : undefined;
}

/** Reads the `value,key=value,...` strings of a VM's configuration. */
import type { Config } from "./types.js";

const DRIVE_KEY = /^(ide|sata|scsi|virtio|efidisk|tpmstate|unused)\d+$/;

export interface Drive {
  key: string;
  /** `storage:name`, or `none`, or a device. */
  volid: string;
  /** Undefined for an empty drive or a device. */
  storage: string | undefined;
  kind: "disk" | "cdrom" | "cloudinit";
  bytes: number;
}

/** A value without a key is under the empty key. */
export function properties(text = ""): Record<string, string> {
  const parts = text.split(",").filter(Boolean);
  return Object.fromEntries(parts.map((part) => /^([^=]*)=(.*)$/.exec(part)?.slice(1) ?? ["", part]));
}

export function drivesOf(config: Config): Drive[] {
  const keys = Object.keys(config).filter((key) => DRIVE_KEY.test(key));
  return keys.sort().map((key) => {
    const { "": bare, file, media, size = "" } = properties(config[key]);
    const volid = bare ?? file ?? "none";
    const kind = /[:/](vm-\d+-)?cloudinit(\.\w+)?$/.test(volid) ? "cloudinit" : media === "cdrom" ? "cdrom" : "disk";
    const bytes = (Number.parseFloat(size) || 0) * 1024 ** ("KMGT".indexOf(size.at(-1) ?? " ") + 1);
    return { key, volid, storage: /^([^:/]+):/.exec(volid)?.[1], kind, bytes };
  });
}

export function diskKeysOf(config: Config): string[] {
  return drivesOf(config).flatMap(({ key, kind }) => (kind === "disk" && !key.startsWith("unused") ? key : []));
}

/** The disk `device`, or else the first one that the VM would boot from. */
export function rootDiskOf(config: Config, device: string | undefined): Drive | undefined {
  const disks = drivesOf(config).filter(({ key, kind }) => kind === "disk" && /^(ide|sata|scsi|virtio)/.test(key));
  if (device) return disks.find(({ key }) => key === device);
  const order = properties(config.boot).order?.split(";") ?? [config.bootdisk];
  return order.flatMap((first) => disks.filter(({ key }) => key === first))[0] ?? disks[0];
}

export function nicKeysOf(config: Config): string[] {
  return Object.keys(config).filter((key) => /^net\d+$/.test(key));
}

export function macOf(nic = ""): string | undefined {
  return /=((?:[0-9a-f]{2}:){5}[0-9a-f]{2})/i.exec(nic)?.[1];
}

export function hasAgent(config: Config): boolean {
  const { "": bare, enabled } = properties(config.agent);
  return /^(1|on|yes|true)$/i.test(bare ?? enabled ?? "");
}

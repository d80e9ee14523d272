/** Reads the `value,key=value,...` strings of a VM's configuration. */
import type { Config } from "./types.js";

const DRIVE_KEY = /^(ide|sata|scsi|virtio|efidisk|tpmstate|unused)\d+$/;
const SCSI_SLOTS = 31;

type DeviceKind = "net" | "hostpci" | "usb" | "rng" | "virtiofs";

export interface Drive {
  key: string;
  /** The volume as `storage:name`, or `none`, or the path of a device. */
  volid: string;
  /** Undefined for an empty drive or a device. */
  storage: string | undefined;
  /** A disk that has been detached is `unused`. It is not cloned, but it is destroyed with its VM. */
  kind: "disk" | "unused" | "cdrom" | "cloudinit";
  bytes: number;
}

/** Parses such a string. A value without a key is stored under the empty key. */
export function properties(text = ""): Record<string, string> {
  const parts = text.split(",").filter(Boolean);
  return Object.fromEntries(parts.map((part) => /^([^=]*)=(.*)$/.exec(part)?.slice(1) ?? ["", part]));
}

export function drivesOf(config: Config): Drive[] {
  const keys = Object.keys(config).filter((key) => DRIVE_KEY.test(key));
  return keys.sort().map((key) => {
    const { "": bare, file, media, size = "" } = properties(config[key]);
    const volid = bare ?? file ?? "none";
    const bytes = (Number.parseFloat(size) || 0) * 1024 ** ("KMGT".indexOf(size.at(-1) ?? " ") + 1);
    return { key, volid, storage: /^([^:/]+):/.exec(volid)?.[1], kind: kindOf(key, volid, media), bytes };
  });
}

function kindOf(key: string, volid: string, media: string | undefined): Drive["kind"] {
  if (key.startsWith("unused")) return "unused";
  if (/[:/](vm-\d+-)?cloudinit(\.\w+)?$/.test(volid)) return "cloudinit";
  return media === "cdrom" ? "cdrom" : "disk";
}

export function diskKeysOf(config: Config): string[] {
  return drivesOf(config).flatMap(({ key, kind }) => (kind === "disk" ? key : []));
}

/** Returns the disk with the key `device`, or without `device`, the first disk in the VM's boot order. */
export function rootDiskOf(config: Config, device: string | undefined): Drive | undefined {
  const disks = drivesOf(config).filter(({ key, kind }) => kind === "disk" && /^(ide|sata|scsi|virtio)/.test(key));
  if (device) return disks.find(({ key }) => key === device);
  const order = properties(config.boot).order?.split(";") ?? [config.bootdisk];
  return order.flatMap((first) => disks.filter(({ key }) => key === first))[0] ?? disks[0];
}

/** Returns the keys of one kind of device, such as `net0` and `net1`, in numerical order. */
export function keysOf(config: Config, kind: DeviceKind): string[] {
  const keys = Object.keys(config).filter((key) => key.replace(/\d+$/, "") === kind);
  return keys.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

/** Returns the parsed properties of each device of one kind, in the order of `keysOf`. */
export function settingsOf(config: Config, kind: DeviceKind): Record<string, string>[] {
  return keysOf(config, kind).map((key) => properties(config[key]));
}

/** The SCSI slots that hold nothing, lowest first. */
export function freeScsiSlots(config: Config): string[] {
  return Array.from({ length: SCSI_SLOTS }, (_, index) => `scsi${index}`).filter((key) => !config[key]);
}

export function macOf(nic = ""): string | undefined {
  return /=((?:[0-9a-f]{2}:){5}[0-9a-f]{2})/i.exec(nic)?.[1];
}

export function hasAgent(config: Config): boolean {
  const { "": bare, enabled } = properties(config.agent);
  return /^(1|on|yes|true)$/i.test(bare ?? enabled ?? "");
}

/** What all operations on a guest share: finding it, its locks, and the strings in its configuration. */
import { createHash } from "node:crypto";
import * as z from "zod";
import type { Cluster, Config, Guest } from "./model.js";
import { locked, type Work } from "./tasks.js";
import { type Call, Failure } from "./wire.js";

export const DRIVE_KEY = /^(ide|sata|scsi|virtio|efidisk|unused)\d+$/;
export const NIC_KEY = /^net\d+$/;

const LABEL = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
export const nameParameter = z
  .string()
  .regex(new RegExp(`^(${LABEL}\\.)*${LABEL}$`), "invalid format - value does not look like a valid DNS name");
export const descriptionParameter = z.string().max(8192, "value may only be 8192 characters long");

export interface Drive {
  key: string;
  volid: string;
  storage: string;
  kind: "disk" | "cdrom" | "cloudinit";
}

/** Returns the VM that the request's path names. For a VM on another node, Proxmox also says "does not exist". */
export function loadGuest({ cluster, node, vmid }: Pick<Call, "cluster" | "node" | "vmid">): Guest {
  const guest = cluster.guests.get(vmid);
  if (guest?.node === node && guest.type === "qemu") return guest;
  throw new Failure(`Configuration file 'nodes/${node}/qemu-server/${vmid}.conf' does not exist`);
}

export function checkLock({ config }: Guest): void {
  if (config.lock) throw new Failure(`VM is locked (${config.lock})`);
}

export function checkQuorum({ quorate }: Cluster): void {
  if (!quorate) throw new Failure("cluster not ready - no quorum?");
}

export function checkDigest({ config }: Guest, digest: string | undefined): void {
  if (digest && digest !== digestOf(config)) throw new Failure("checksum mismatch (file change by other user?)");
}

export function digestOf(config: Config): string {
  return createHash("sha1")
    .update(JSON.stringify(Object.entries(config).sort()))
    .digest("hex");
}

/** The file lock of a VMID. Each node has its own, so it does not exclude work on other nodes. */
export function fileLock(node: string, vmid: number): { key: string; refusal: string } {
  return { key: `${node}/${vmid}`, refusal: `can't lock file '/var/lock/qemu-server/lock-${vmid}.conf' - got timeout` };
}

export function holding({ cluster, node }: Call, vmid: number, work: Work, timeoutMs?: number): Work {
  const { key, refusal } = fileLock(node, vmid);
  return locked(cluster, key, refusal, work, timeoutMs);
}

export function option(text: string | undefined, key: string): string | undefined {
  return text
    ?.split(",")
    .find((part) => part.startsWith(`${key}=`))
    ?.slice(key.length + 1);
}

/** Sets an option as Proxmox prints them: the first part stays first, and the rest are sorted. */
export function withOption(text: string, key: string, value: string): string {
  const [first, ...rest] = text.split(",");
  return [first, ...[...rest.filter((part) => !part.startsWith(`${key}=`)), `${key}=${value}`].sort()].join(",");
}

export function drivesIn(config: Config): Drive[] {
  const keys = Object.keys(config).filter((key) => DRIVE_KEY.test(key));
  return keys.sort().map((key) => {
    const [volid = ""] = config[key]?.split(",") ?? [];
    const kind = volid.endsWith("-cloudinit")
      ? "cloudinit"
      : option(config[key], "media") === "cdrom"
        ? "cdrom"
        : "disk";
    return { key, volid, storage: volid.includes(":") ? (volid.split(":")[0] ?? "") : "", kind };
  });
}

export function newMac(cluster: Cluster): string {
  const digits = cluster.nextSerial().toString(16).toUpperCase().padStart(6, "0");
  return `BC:24:11${digits.replace(/../g, ":$&")}`;
}

export function checkBridge(call: Call, nic: string | undefined): void {
  const path = ["/sdn/zones/localnetwork", option(nic, "bridge"), option(nic, "tag")];
  if (path[1]) call.require(path.filter(Boolean).join("/"), "SDN.Use");
}

export function formatSize(bytes: number): string {
  const power = [4, 3, 2, 1].find((one) => bytes % 1024 ** one === 0) ?? 0;
  return `${bytes / 1024 ** power}${["", "K", "M", "G", "T"][power]}`;
}

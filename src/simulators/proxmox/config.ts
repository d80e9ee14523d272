/** Reading and changing a VM's configuration. */
import * as z from "zod";
import { GIB, MIB } from "../../support/units.js";
import {
  checkBridge,
  checkDigest,
  checkLock,
  checkQuorum,
  DRIVE_KEY,
  descriptionParameter,
  digestOf,
  drivesIn,
  fileLock,
  formatSize,
  holding,
  loadGuest,
  NIC_KEY,
  nameParameter,
  newMac,
  option,
  withOption,
} from "./guests.js";
import { checkDevice, PCI_KEY } from "./mappings.js";
import type { Guest } from "./model.js";
import { allocate, freeDiskName, loadStorage, loadVolume } from "./storage.js";
import { checkTagChange, tagsIn } from "./tags.js";
import { fork, LOCK_TIMEOUT_MS, type Work } from "./tasks.js";
import { badParameter, boolean, type Call, Failure, integer, read, unknownParameter } from "./wire.js";

const LOCK_RETRY_MS = 500;
const LVM_EXTENT_BYTES = 4 * MIB;
const NUMBERS = ["cores", "sockets", "vcpus", "balloon", "protection", "onboot", "template"];

const tags = z.string().regex(/^(\w[\w+.-]*([;, ]+|$))*$/, "invalid format - invalid characters in tag");
const smbios = z.string().max(512, "value may only be 512 characters long");

/** The settings that this simulator knows, with the part of `VM.Config.*` that each needs. */
const SETTINGS: [RegExp, z.ZodType, string][] = [
  [/^(cores|sockets|vcpus)$/, integer, "CPU"],
  [/^cpu$/, z.string(), "CPU"],
  [/^(memory|balloon)$/, integer, "Memory"],
  [/^smbios1$/, smbios, "HWType"],
  [/^scsihw$/, z.enum(["lsi", "lsi53c810", "virtio-scsi-pci", "virtio-scsi-single", "megasas", "pvscsi"]), "HWType"],
  [PCI_KEY, z.string(), "HWType"],
  [/^(protection|onboot)$/, boolean, "Options"],
  [/^name$/, nameParameter, "Options"],
  [/^description$/, descriptionParameter, "Options"],
  [/^tags$/, tags, "Options"],
  [NIC_KEY, z.string(), "Network"],
  [DRIVE_KEY, z.string(), ""],
];

export function getConfig(call: Call): object {
  read(call, {});
  call.require(`/vms/${call.vmid}`, "VM.Audit");
  const { config } = loadGuest(call);
  const entries = Object.entries(config).map(([key, value]) => [key, NUMBERS.includes(key) ? Number(value) : value]);
  return { ...Object.fromEntries(entries), digest: digestOf(config) };
}

interface Update {
  deletions: string[];
  changes: Record<string, string>;
  /** Loads the VM and checks the update. It runs before the VM's lock is taken, and again under the lock. */
  load(): Guest;
}

export async function putConfig(call: Call): Promise<void> {
  const { cluster, node, vmid } = call;
  const { deletions, changes, load } = readUpdate(call);
  const { key, refusal } = fileLock(node, vmid);
  for (let waited = 0; cluster.locks.has(key); waited += LOCK_RETRY_MS) {
    if (waited >= LOCK_TIMEOUT_MS) throw new Failure(refusal);
    await cluster.clock.sleep(LOCK_RETRY_MS);
    cluster.timeline.catchUp();
  }
  checkQuorum(cluster);
  apply(call, load(), deletions, changes);
}

/** Like `putConfig`, but in a task. It also creates the disks that are given as `storage:GiB`. */
export function postConfig(call: Call): string {
  const { cluster, node, vmid } = call;
  const { deletions, changes, load } = readUpdate(call);
  const newDisks = drivesIn(changes).filter(({ volid }) => /:\d+$/.test(volid));
  for (const { storage } of newDisks) {
    call.require(`/storage/${storage}`, "Datastore.AllocateSpace");
    if (!loadStorage(cluster, node, storage).content.includes("images"))
      throw badParameter("storage", `storage '${storage}' does not support vm images`);
  }
  function* work(): Work {
    checkQuorum(cluster);
    const guest = load();
    for (const { key, volid: order, storage } of newDisks) {
      call.require(`/vms/${vmid}`, "VM.Config.Disk");
      const format = option(changes[key], "format") ?? "raw";
      if (format !== "raw" && loadStorage(cluster, node, storage).type === "lvmthin")
        throw new Failure(`unsupported format '${format}'`);
      const [volid, bytes] = [`${storage}:${freeDiskName(cluster, vmid)}`, Number(order.split(":")[1]) * GIB];
      yield* allocate(cluster, node, loadStorage(cluster, node, storage), volid, bytes, bytes);
      changes[key] = (changes[key] ?? "").replace(order, volid).replace(/,format=\w+/, "");
    }
    apply(call, guest, deletions, changes);
  }
  return fork(call, "qmconfig", vmid, () => holding(call, vmid, work()));
}

function readUpdate(call: Call): Update {
  const { digest, delete: deleteList = "", ...changes } = call.parameters;
  const deletions = deleteList.split(/[,;\s]/).filter(Boolean);
  for (const key of [...deletions, ...Object.keys(changes)]) checkSetting(call, key, changes[key]);
  const both = deletions.find((key) => key in changes);
  if (both) throw badParameter("delete", `you can't use '-${both}' and -delete ${both}' at the same time`);

  function load(): Guest {
    const guest = loadGuest(call);
    checkDigest(guest, digest);
    checkLock(guest);
    const { balloon = 0, memory = 512 } = { ...guest.config, ...changes };
    if ((changes.memory ?? changes.balloon) && Number(balloon) > Number(memory))
      throw new Failure("balloon value too large (must be smaller than assigned memory)");
    return guest;
  }
  load();
  return { deletions, changes, load };
}

export function resize(call: Call): string {
  const { cluster, node, vmid } = call;
  const shape = {
    disk: z.string().regex(DRIVE_KEY),
    size: z.string().regex(/^\+?\d+[KMGT]?$/),
    digest: z.string().optional(),
  };
  const { disk, size, digest } = read(call, shape);
  call.require(`/vms/${vmid}`, "VM.Config.Disk");

  function* work(): Work {
    const guest = loadGuest(call);
    checkDigest(guest, digest);
    checkLock(guest);
    const drive = drivesIn(guest.config).find(({ key }) => key === disk);
    if (!drive) throw new Failure(`disk '${disk}' does not exist`);
    call.require(`/storage/${drive.storage}`, "Datastore.AllocateSpace");
    const volume = loadVolume(cluster, node, drive.volid);
    const amount = Number.parseInt(size, 10) * 1024 ** ("KMGT".indexOf(size.slice(-1)) + 1);
    const bytes = size.startsWith("+") ? volume.bytes + amount : amount;
    if (bytes < volume.bytes) throw new Failure("shrinking disks is not supported");
    yield cluster.durations.short;
    const { type, totalBytes } = loadStorage(cluster, node, drive.storage);
    const [needed, free] = [bytes - volume.bytes, totalBytes - cluster.usedBytes(node, drive.storage)];
    if (type === "lvm" && needed > free) {
      const extents = (amount: number): number => Math.max(0, Math.floor(amount / LVM_EXTENT_BYTES));
      const reason = `Insufficient free space: ${extents(needed)} extents needed, but only ${extents(free)} available`;
      throw new Failure(`error resizing volume '/dev/${drive.volid.replace(":", "/")}':   ${reason}`);
    }
    Object.assign(volume, { bytes, usedBytes: volume.usedBytes && bytes });
    guest.config[disk] = withOption(guest.config[disk] ?? "", "size", formatSize(bytes));
  }
  return fork(call, "resize", vmid, () => holding(call, vmid, work()));
}

function checkSetting(call: Call, key: string, value: string | undefined): void {
  const [, schema, part] = SETTINGS.find(([pattern]) => pattern.test(key)) ?? [];
  if (!schema) throw unknownParameter(key);
  if (value !== undefined) read({ parameters: { [key]: value } }, { [key]: schema });
  if (part) call.require(`/vms/${call.vmid}`, `VM.Config.${part}`);
  if (NIC_KEY.test(key)) checkBridge(call, value);
}

/** Deletions come first, and nothing takes effect unless all of it does. */
function apply(call: Call, guest: Guest, deletions: string[], changes: Record<string, string>): void {
  const { cluster, node, vmid } = call;
  const config = { ...guest.config };
  const replaced = drivesIn(config).filter(({ key }) => deletions.includes(key) || key in changes);
  const PRIVILEGES = { disk: ["Disk"], cdrom: ["CDROM"], cloudinit: ["Cloudinit", "CDROM"] };
  for (const { key, kind } of [...replaced, ...drivesIn(changes)]) {
    if (config.protection === "1" && deletions.includes(key))
      throw new Failure(`can't remove drive '${key}' - protection mode enabled`);
    for (const part of PRIVILEGES[kind]) call.require(`/vms/${vmid}`, `VM.Config.${part}`);
  }
  for (const key of [...deletions, ...Object.keys(changes)]) {
    for (const value of [config[key], changes[key]]) checkDevice(call, key, value);
    if (key === "tags") checkTagChange(call, config.tags, changes.tags);
  }
  for (const key of deletions) delete config[key];
  const staying = option(config.boot, "order")
    ?.split(";")
    .filter((key) => !deletions.includes(key));
  if (staying) config.boot = `order=${staying.join(";")}`;
  Object.assign(config, changes);

  for (const { key, volid, storage, kind } of drivesIn(changes).filter(({ storage }) => storage)) {
    loadStorage(cluster, node, storage);
    const volume = loadVolume(cluster, node, volid);
    config[key] = withOption(changes[key] ?? "", "size", formatSize(volume.bytes));
    const order = option(config.boot, "order")?.split(";");
    if (kind === "cdrom" && order && !order.includes(key)) config.boot = `order=${[...order, key].join(";")}`;
  }
  for (const [key, nic] of Object.entries(changes).filter(([one]) => NIC_KEY.test(one))) {
    const [model = "", ...rest] = nic.split(",");
    config[key] = [model.includes("=") ? model : `${model}=${newMac(cluster)}`, ...rest.sort()].join(",");
  }
  if (changes.tags) config.tags = [...new Set(tagsIn(changes.tags.toLowerCase()))].sort().join(";");
  for (const { volid, kind } of replaced) if (kind === "cloudinit") cluster.removeVolume(node, volid);
  guest.config = config;
}

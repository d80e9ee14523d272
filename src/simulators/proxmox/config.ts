/** Reading and changing a VM's configuration. */
import * as z from "zod";
import { MIB } from "../../support/units.js";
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
import type { Guest } from "./model.js";
import { loadStorage } from "./storage.js";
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

export async function putConfig(call: Call): Promise<void> {
  const { cluster, node, vmid } = call;
  const { digest, delete: deleteList = "", ...changes } = call.parameters;
  const deletions = deleteList.split(/[,;\s]/).filter(Boolean);
  for (const key of [...deletions, ...Object.keys(changes)]) checkSetting(call, key, changes[key]);
  const both = deletions.find((key) => key in changes);
  if (both) throw badParameter("delete", `you can't use '-${both}' and -delete ${both}' at the same time`);

  const load = (): Guest => {
    const guest = loadGuest(call);
    checkDigest(guest, digest);
    checkLock(guest);
    return guest;
  };
  load();
  const { key, refusal } = fileLock(node, vmid);
  for (let waited = 0; cluster.locks.has(key); waited += LOCK_RETRY_MS) {
    if (waited >= LOCK_TIMEOUT_MS) throw new Failure(refusal);
    await cluster.clock.sleep(LOCK_RETRY_MS);
    cluster.timeline.catchUp();
  }
  checkQuorum(cluster);
  const guest = load();
  const { balloon = 0, memory = 512 } = { ...guest.config, ...changes };
  if (Number(balloon) > Number(memory))
    throw new Failure("balloon value too large (must be smaller than assigned memory)");
  apply(call, guest, deletions, changes);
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
    const volume = drive && cluster.volume(node, drive.volid);
    if (!volume) throw new Failure(`disk '${disk}' does not exist`);
    call.require(`/storage/${drive.storage}`, "Datastore.AllocateSpace");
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
  for (const key of deletions) delete config[key];
  Object.assign(config, changes);

  for (const { key, volid, storage, kind } of drivesIn(changes).filter(({ storage }) => storage)) {
    loadStorage(cluster, node, storage);
    const volume = cluster.volume(node, volid);
    if (!volume) throw new Failure(`volume '${volid}' does not exist`);
    config[key] = withOption(changes[key] ?? "", "size", formatSize(volume.bytes));
    const order = option(config.boot, "order")?.split(";");
    if (kind === "cdrom" && order && !order.includes(key)) config.boot = `order=${[...order, key].join(";")}`;
  }
  for (const [key, nic] of Object.entries(changes).filter(([one]) => NIC_KEY.test(one))) {
    const [model = "", ...rest] = nic.split(",");
    config[key] = [model.includes("=") ? model : `${model}=${newMac(cluster)}`, ...rest.sort()].join(",");
  }
  if (changes.tags) config.tags = [...new Set(changes.tags.toLowerCase().split(/[;, ]+/))].sort().join(";");
  for (const { volid, kind } of replaced) if (kind === "cloudinit") cluster.removeVolume(node, volid);
  guest.config = config;
}

/** Turns a copy of the template into the VM that the class describes. */
import { isDeepStrictEqual } from "node:util";
import { DriverError } from "../../kit/index.js";
import { GIB } from "../../support/units.js";
import { drivesOf, macOf, nicKeysOf, properties, rootDiskOf } from "./api/config.js";
import type { Parameters } from "./api/connection.js";
import type { Config } from "./api/types.js";
import { change } from "./change.js";
import type { MachineContext } from "./context.js";
import { reread } from "./find.js";
import { type Iso, isUserDataIso } from "./isos.js";
import { isConfigured, machineTag, type Vm } from "./ownership.js";
import type { Spec } from "./spec.js";

/** The first two exist on every machine type. */
const CDROM_SLOTS = ["ide2", "ide0", "sata0", "sata1", "sata2", "sata3", "sata4", "sata5"];

export async function ensureRootDisk(context: MachineContext, spec: Spec, vm: Vm): Promise<void> {
  if (!spec.rootDisk) return;
  const { device, sizeGiB } = spec.rootDisk;
  const isLargeEnough = ({ config }: Vm): boolean => (rootDiskOf(config, device)?.bytes ?? 0) >= sizeGiB * GIB;
  if (isLargeEnough(vm)) return;
  const request = { disk: rootDiskOf(vm.config, device)?.key ?? device, size: `${sizeGiB}G`, digest: vm.config.digest };
  await change(context, {
    what: `the resize of VM ${vm.vmid}'s root disk`,
    send: () => context.connection.resize(vm, request, context.signal),
    isDone: async () => isLargeEnough(await reread(context, vm)),
  });
}

/** A clone inherits its template's protection, which forbids replacing its cloud-init drive, and destroying it. */
export function ensureUnprotected(context: MachineContext, vm: Vm): Promise<Vm> {
  return ensure(context, vm, (current) =>
    current.config.protection === "1" && !isConfigured(current) ? { protection: 0 } : {},
  );
}

export function ensureEjected(context: MachineContext, vm: Vm, isos: Iso[]): Promise<Vm> {
  return ensure(context, vm, ({ config }) => {
    const drives = drivesOf(config).filter((drive) => isos.some(({ volid }) => volid === drive.volid));
    return Object.fromEntries(drives.map(({ key }) => [key, "none,media=cdrom"]));
  });
}

export function ensureSettings(context: MachineContext, spec: Spec, vm: Vm, isoVolid: string): Promise<Vm> {
  return ensure(context, vm, (current) => missingSettings(context, spec, current, isoVolid));
}

/** Writes what `missing` finds. With the digest, Proxmox refuses if the VM is not the one that we read. */
async function ensure(context: MachineContext, vm: Vm, missing: (vm: Vm) => Parameters): Promise<Vm> {
  const isComplete = (current: Vm): boolean => Object.keys(missing(current)).length === 0;
  if (isComplete(vm)) return vm;
  await change(context, {
    what: `the settings of VM ${vm.vmid}`,
    send: () => context.connection.configure(vm, { ...missing(vm), digest: vm.config.digest }, context.signal),
    isDone: async () => isComplete(await reread(context, vm)),
  });
  return reread(context, vm);
}

function missingSettings({ basics, machineClass }: MachineContext, spec: Spec, vm: Vm, isoVolid: string): Parameters {
  const { config } = vm;
  const { cores, sockets, memoryMiB, cpuType, networks } = spec;
  const nics = Object.fromEntries(
    (networks ?? []).map((nic, index) => [`net${index}`, nicOf(nic, config[`net${index}`])]),
  );
  const wanted = {
    cores,
    sockets,
    memory: `${memoryMiB}`,
    ...(cpuType && { cpu: cpuType }),
    ...nics,
    smbios1: smbiosOf(spec, vm),
  };
  const missing: Parameters = Object.fromEntries(
    Object.entries(wanted).filter(
      ([key, value]) => !isDeepStrictEqual(properties(`${value}`), properties(config[key])),
    ),
  );

  const slot = cdromSlotOf(config);
  const drives = drivesOf(config);
  if (!drives.some(({ key, volid }) => key === slot && volid === isoVolid)) missing[slot] = `${isoVolid},media=cdrom`;

  const present = config.tags?.toLowerCase().split(/[;,\s]/) ?? [];
  const tags = [basics.cluster, basics.role, machineTag(basics, machineClass, vm.marks.machine)];
  if (!tags.every((tag) => present.includes(tag.toLowerCase()))) missing.tags = tags.join(";");

  const surplus = [
    ...nicKeysOf(config).filter((key) => networks && !(key in nics)),
    // The guest would see two discs with the label cidata.
    ...drives.filter(({ key, kind }) => kind === "cloudinit" && key !== slot).map(({ key }) => key),
    ...(config.vcpus ? ["vcpus"] : []),
  ];
  if (surplus.length > 0) missing.delete = surplus.join(",");
  // Proxmox refuses memory below the balloon's minimum, even in a request that deletes that.
  if (Number(config.balloon) > memoryMiB) missing.balloon = memoryMiB;
  return missing;
}

/** Keeps the clone's MAC address, which an SDN zone may already have given an IP address. */
function nicOf({ model, bridge, vlan, mtu, firewall }: NonNullable<Spec["networks"]>[number], present = ""): string {
  const mac = macOf(present);
  const options = [vlan && `tag=${vlan}`, mtu && `mtu=${mtu}`, firewall && "firewall=1"].filter(Boolean);
  return [mac ? `${model}=${mac}` : model, `bridge=${bridge}`, ...options].join(",");
}

/** The CSI plugin reads the VMID from the serial number, and the cloud controller manager the type from the SKU. */
function smbiosOf({ instanceType, cores, sockets, memoryMiB }: Spec, { vmid, marks }: Vm): string {
  const base64 = (text: string): string => Buffer.from(text).toString("base64");
  const sku = instanceType ?? `${cores * sockets}VCPU-${Math.floor(memoryMiB / 1024)}GB`;
  return `uuid=${marks.uuid},base64=1,serial=${base64(`h=${marks.machine};i=${vmid}`)},sku=${base64(sku)}`;
}

function cdromSlotOf(config: Config): string {
  const drives = drivesOf(config);
  const slot =
    drives.find(({ volid }) => isUserDataIso(volid))?.key ??
    drives.find(({ kind }) => kind === "cloudinit")?.key ??
    drives.find(({ kind, volid }) => kind === "cdrom" && volid === "none")?.key ??
    CDROM_SLOTS.find((key) => !config[key]);
  if (!slot) throw new DriverError("FailedPrecondition", "the template has no IDE or SATA slot left for the user data");
  return slot;
}

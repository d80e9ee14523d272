/** Turns a copy of the template into the VM that the class describes. */
import { isDeepStrictEqual } from "node:util";
import { DriverError } from "../../kit/index.js";
import { GIB } from "../../support/units.js";
import { addressesAt } from "./addresses.js";
import { diskKeysOf, drivesOf, freeScsiSlots, keysOf, macOf, properties, rootDiskOf } from "./api/config.js";
import type { Parameters } from "./api/connection.js";
import type { Config } from "./api/types.js";
import { change } from "./change.js";
import type { MachineContext } from "./context.js";
import { reread } from "./find.js";
import { type Iso, isUserDataIso } from "./isos.js";
import type { Network } from "./network-spec.js";
import { isConfigured, machineTag, type Vm } from "./ownership.js";
import { instanceTypeOf, type Spec } from "./spec.js";
import { isDriversTag } from "./tag-forms.js";

export async function ensureRootDisk(context: MachineContext, spec: Spec, vm: Vm): Promise<void> {
  if (!spec.rootDisk) return;
  const { device, sizeGiB } = spec.rootDisk;
  const isLargeEnough = ({ config }: Vm): boolean => (rootDiskOf(config, device)?.bytes ?? 0) >= sizeGiB * GIB;
  if (isLargeEnough(vm)) return;
  const request = { disk: rootDiskOf(vm.config, device)?.key ?? device, size: `${sizeGiB}G`, digest: vm.config.digest };
  await change(context, {
    what: `the resize of VM ${vm.vmid}'s root disk`,
    vm,
    send: () => context.connection.resize(vm, request, context.signal),
    isDone: async () => isLargeEnough(await reread(context, vm)),
  });
}

/**
 * Clears the protection that a clone inherits from its template. It would forbid removing the cloud-init drive, and
 * destroying the VM.
 */
export function ensureUnprotected(context: MachineContext, vm: Vm): Promise<Vm> {
  return ensure(context, vm, (current) =>
    current.config.protection === "1" && !isConfigured(current) ? { protection: 0 } : {},
  );
}

/**
 * Adds the NICs that the template lacks. This comes before the ISO, which needs the MAC addresses that Proxmox
 * generates.
 */
export function ensureNics(context: MachineContext, spec: Spec, vm: Vm): Promise<Vm> {
  return ensure(context, vm, ({ config }) =>
    Object.fromEntries(Object.entries(nicsOf(spec, config)).filter(([key]) => !config[key])),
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

/**
 * Applies the settings that `missing` returns. The digest makes Proxmox reject the write if the VM has changed since we
 * read it.
 */
async function ensure(context: MachineContext, vm: Vm, missing: (vm: Vm) => Parameters): Promise<Vm> {
  const isComplete = (current: Vm): boolean => Object.keys(missing(current)).length === 0;
  if (isComplete(vm)) return vm;
  await change(context, {
    what: `the settings of VM ${vm.vmid}`,
    vm,
    send: () => context.connection.configure(vm, { ...missing(vm), digest: vm.config.digest }, context.signal),
    isDone: async () => isComplete(await reread(context, vm)),
  });
  return reread(context, vm);
}

function missingSettings(context: MachineContext, spec: Spec, vm: Vm, isoVolid: string): Parameters {
  const { config } = vm;
  const { cores, sockets, memoryMiB, cpuType, networks, pciDevices, startOnBoot } = spec;
  const devices = (pciDevices ?? []).map(({ mapping, pcie }, index): [string, string] => [
    `hostpci${index}`,
    `mapping=${mapping}${pcie ? ",pcie=1" : ""}`,
  ]);
  const wanted = {
    cores,
    sockets,
    memory: `${memoryMiB}`,
    ...(cpuType && { cpu: cpuType }),
    ...(startOnBoot !== undefined && { onboot: Number(startOnBoot) }),
    ...nicsOf(spec, config),
    ...Object.fromEntries(devices),
    smbios1: smbiosOf(spec, vm),
  };
  const missing: Parameters = Object.fromEntries(
    Object.entries(wanted).filter(
      ([key, value]) => !isDeepStrictEqual(properties(`${value}`), properties(config[key])),
    ),
  );

  const slot = cdromSlotOf(vm);
  const drives = drivesOf(config);
  if (!drives.some(({ key, volid }) => key === slot && volid === isoVolid)) missing[slot] = `${isoVolid},media=cdrom`;
  if (lacksScsi(vm)) missing.scsihw = "virtio-scsi-single";

  const present = config.tags?.split(/[;,\s]/).filter(Boolean) ?? [];
  const tags = tagsOf(context, spec, vm, present);
  const asSet = (list: string[]): Set<string> => new Set(list.map((tag) => tag.toLowerCase()));
  if (!isDeepStrictEqual(asSet(tags), asSet(present))) missing.tags = tags.join(";");

  const replaced = [...(networks ? keysOf(config, "net") : []), ...(pciDevices ? keysOf(config, "hostpci") : [])];
  const surplus = [
    ...replaced.filter((key) => !(key in wanted)),
    // Remove other cloud-init drives and ISOs, or the guest would see two discs with the label cidata.
    ...drives.flatMap(({ key, kind, volid }) =>
      key !== slot && (kind === "cloudinit" || isUserDataIso(volid)) ? key : [],
    ),
    ...(config.vcpus ? ["vcpus"] : []),
  ];
  if (surplus.length > 0) missing.delete = surplus.join(",");
  // Proxmox refuses memory below the balloon's minimum, even in a request that deletes that.
  if (Number(config.balloon) > memoryMiB) missing.balloon = memoryMiB;
  return missing;
}

/**
 * Returns the tags that the VM should have. The template's tags stay, with their spelling, because only an
 * administrator may remove a tag that the datacenter has registered.
 */
function tagsOf({ basics, machineClass }: MachineContext, spec: Spec, vm: Vm, present: string[]): string[] {
  const own = [
    basics.cluster,
    basics.role,
    machineTag(basics, machineClass, vm.marks.machine),
    ...addressesAt(spec, vm.vmid).map(({ tag }) => tag),
    ...(spec.vmTags ?? []),
  ];
  const isAmong = (tags: string[], tag: string): boolean => tags.some((one) => one.toLowerCase() === tag.toLowerCase());
  // Drop inherited tags of the driver. A template that was made from a Machine's VM has that Machine's tags.
  const kept = present.filter((tag) => isAmong(own, tag) || !isDriversTag(tag));
  return [...kept, ...own.filter((tag) => !isAmong(kept, tag))];
}

function nicsOf({ networks = [] }: Spec, config: Config): Record<string, string> {
  return Object.fromEntries(networks.map((nic, index) => [`net${index}`, nicOf(nic, config[`net${index}`])]));
}

/** Keeps the clone's MAC address, because an SDN zone may already have assigned an IP address to it. */
function nicOf({ model, bridge, vlan, mtu, firewall, queues }: Network, present = ""): string {
  const mac = macOf(present);
  const options = [vlan && `tag=${vlan}`, mtu && `mtu=${mtu}`, firewall && "firewall=1", queues && `queues=${queues}`];
  return [mac ? `${model}=${mac}` : model, `bridge=${bridge}`, ...options.filter(Boolean)].join(",");
}

/**
 * The CSI plugin reads the VMID from the serial number, and the cloud controller manager the instance type from the
 * SKU.
 */
function smbiosOf(spec: Spec, { vmid, marks }: Vm): string {
  const base64 = (text: string): string => Buffer.from(text).toString("base64");
  const serial = `h=${marks.machine};i=${vmid}`;
  return `uuid=${marks.uuid},base64=1,serial=${base64(serial)},sku=${base64(instanceTypeOf(spec))}`;
}

/**
 * Picks the slot for the ISO. It is SCSI because guests on q35 with OVMF do not see a disc on IDE. It is the last free
 * slot because the CSI plugin fills the slots from the first.
 */
function cdromSlotOf({ config }: Vm): string {
  const drives = drivesOf(config).filter(({ key, kind }) => kind === "cdrom" && key.startsWith("scsi"));
  const slot =
    drives.find(({ volid }) => isUserDataIso(volid) || volid === "none")?.key ?? freeScsiSlots(config).at(-1);
  if (!slot) throw new DriverError("FailedPrecondition", "the template has no SCSI slot left for the user data");
  return slot;
}

/**
 * Whether the VM needs a VirtIO SCSI controller. Cloud kernels have no driver for Proxmox's default controller. But if
 * the template's own disks are on SCSI, its controller evidently works.
 */
function lacksScsi({ config, marks }: Vm): boolean {
  const isTemplates = (key: string): boolean => key.startsWith("scsi") && !marks.dataDisks?.includes(key);
  return !config.scsihw?.startsWith("virtio") && !diskKeysOf(config).some(isTemplates);
}

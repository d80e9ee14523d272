/**
 * Tells the disks that were created for a VM from all others, by the ownership mark `disks`. The mark lists each disk's
 * device key, and once the VM is configured, `key=UUID`. A file's path proves nothing, because Storage vMotion moves
 * and renames files.
 */
import type { Vm } from "./api/vms.js";
import type { Element } from "./api/xml.js";
import { disksOf } from "./template.js";

/**
 * Returns the mark for a clone of a template with these devices. It has only the keys, as a clone may get new disk
 * UUIDs.
 */
export function diskKeysMark(devices: readonly Element[]): string {
  return disksOf(devices).map(keyOf).join() || "none";
}

/**
 * Returns the VM's mark with the disks' UUIDs added. They distinguish a disk from one that later takes the same slot.
 */
export function completedMark({ marks, devices }: Vm): string | undefined {
  const entries = marks.disks?.split(",").map((entry) => {
    const disk = disksOf(devices).find((one) => keyOf(one) === entry);
    return disk ? entryOf(disk) : entry;
  });
  return entries?.join();
}

/**
 * Guesses the mark for a VM that has none, because upstream or format version 1 created it. The VM's own disks are the
 * one in the slot of the template's first disk, and those in the template's other slots if their files are in the VM's
 * directory. Without a template, only the disk that is named like the `.vmx` file counts.
 */
export function guessedMark({ devices, vmxPath }: Vm, template?: readonly Element[]): string {
  const directory = vmxPath.slice(0, vmxPath.lastIndexOf("/") + 1);
  const [root, ...others] = disksOf(template ?? []).map(keyOf);
  const isInherited = (disk: Element): boolean =>
    keyOf(disk) === root || (others.includes(keyOf(disk)) && directory !== "" && fileOf(disk).startsWith(directory));
  // A snapshot adds a six-digit number to the disk's file name.
  const isNamesake = (disk: Element): boolean => fileOf(disk).replace(/(-\d{6})?\.vmdk$/, ".vmx") === vmxPath;
  return disksOf(devices)
    .filter(template ? isInherited : isNamesake)
    .map(entryOf)
    .join();
}

/**
 * Returns the disks that the mark does not list. The CSI driver's volumes (first-class disks) always count as foreign.
 */
export function foreignDisks(devices: readonly Element[], mark: string): Element[] {
  const entries = mark.split(",");
  const isOwn = (disk: Element): boolean => entries.includes(entryOf(disk)) || entries.includes(keyOf(disk));
  return disksOf(devices).filter((disk) => disk.at("vDiskId") || !isOwn(disk));
}

export function ownDisks(devices: readonly Element[], mark: string): Element[] {
  const foreign = foreignDisks(devices, mark);
  return disksOf(devices).filter((disk) => !foreign.includes(disk));
}

export function fileOf(disk: Element): string {
  return disk.at("backing.fileName")?.text ?? "";
}

function keyOf(disk: Element): string {
  return disk.at("key")?.text ?? "";
}

function entryOf(disk: Element): string {
  return `${keyOf(disk)}=${disk.at("backing.uuid")?.text ?? ""}`;
}

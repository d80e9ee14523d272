/**
 * Tells the disks that were made for a VM from all others, by the mark `disks`: for each, its device key, and from the
 * configuration on `=` and its UUID. A file's path says nothing, since Storage vMotion moves and renames files.
 */
import type { Vm } from "./api/vms.js";
import type { Element } from "./api/xml.js";
import { disksOf } from "./template.js";

/** The mark for a clone of a template with these devices. A clone keeps the keys, and may get new UUIDs. */
export function diskKeysMark(devices: readonly Element[]): string {
  return disksOf(devices).map(keyOf).join() || "none";
}

/** The mark with the UUIDs added, which tell a disk from one that later takes its place. */
export function completedMark({ marks, devices }: Vm): string | undefined {
  const entries = marks.disks?.split(",").map((entry) => {
    const disk = disksOf(devices).find((one) => keyOf(one) === entry);
    return disk ? entryOf(disk) : entry;
  });
  return entries?.join();
}

/**
 * The mark for a VM that has none, as upstream's and format version 1's: the template's first disk wherever it is now,
 * and its others if they lie beside the VM. Without a template, only the disk that is named like the VM's own file.
 */
export function guessedMark({ devices, vmxPath }: Vm, template?: readonly Element[]): string {
  const directory = vmxPath.slice(0, vmxPath.lastIndexOf("/") + 1);
  const [root, ...others] = disksOf(template ?? []).map(keyOf);
  const isInherited = (disk: Element): boolean =>
    keyOf(disk) === root || (others.includes(keyOf(disk)) && directory !== "" && fileOf(disk).startsWith(directory));
  // A snapshot adds a number.
  const isNamesake = (disk: Element): boolean => fileOf(disk).replace(/(-\d{6})?\.vmdk$/, ".vmx") === vmxPath;
  return disksOf(devices)
    .filter(template ? isInherited : isNamesake)
    .map(entryOf)
    .join();
}

/** The disks among `devices` that the mark does not name. The CSI driver's first-class disks are always among them. */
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

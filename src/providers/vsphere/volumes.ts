/** Tells a VM's own disks from the persistent volumes that are attached to it. In doubt, a disk is a volume. */
import type { Vm } from "./api/vms.js";
import type { Element } from "./api/xml.js";
import { unreadable } from "./steps.js";
import { disksOf } from "./template.js";

/** CSI volumes are first-class disks; those of the in-tree plug-in only lie outside the VM's directory. */
export function volumesOf(vm: Vm): Element[] {
  // Without the configuration, "no disks" would be a guess.
  if (!vm.readable) throw unreadable(vm);
  return disksOf(vm.devices).filter((disk) => disk.at("vDiskId") || !isOwnFile(vm, fileOf(disk)));
}

export function isOwnFile({ vmxPath }: Vm, file: string): boolean {
  const directoryOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);
  return directoryOf(file) !== "" && directoryOf(file) === directoryOf(vmxPath);
}

export function fileOf(disk: Element): string {
  return disk.at("backing.fileName")?.text ?? "";
}

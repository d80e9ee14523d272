/** VMs and disks as the driver sees them. */
import { type Part, usageIn } from "../../kit/index.js";
import { GIB } from "../../support/units.js";
import { asOnePart } from "../shared/unstarted-clones.js";
import type { Vm, VmSummary } from "./api/vms.js";
import type { Element } from "./api/xml.js";
import { fileOf, ownDisks } from "./disks.js";
import { bytesOf } from "./template.js";

/** `disks` are its own. */
export function partsOf(vm: VmSummary, disks: Element[]): Part[] {
  return [vmPart(vm), ...disks.map(diskPart)];
}

export function keptPart(vm: Vm, unused: boolean): Part {
  return asOnePart({ ...vmPart(vm), unused }, ownDisks(vm.devices, vm.marks.disks ?? "").map(diskPart));
}

export function poolScope(id: string | undefined): string {
  return `resource pool ${id ?? "unknown"}`;
}

export function datastoreIn(path: string): string {
  return /^\[(.*?)\]/.exec(path)?.[1] ?? "unknown";
}

export function datastoreScope(name: string): string {
  return `datastore ${name}`;
}

/** A VM that is powered off holds no CPU or memory. */
function vmPart({ ref, name, powerState, poolID }: VmSummary): Part {
  const uses = usageIn(poolScope(poolID), { hosts: Number(powerState === "poweredOn") });
  return { kind: "vm", id: ref.id, name, state: powerState, uses };
}

function diskPart(disk: Element): Part {
  const id = fileOf(disk);
  return { kind: "disk", id, uses: usageIn(datastoreScope(datastoreIn(id)), { storage: bytesOf(disk) / GIB }) };
}

/** VMs and disks as the driver sees them. */
import { type Part, type Resource, usageIn } from "../../kit/index.js";
import { GIB } from "../../support/units.js";
import type { VmSummary } from "./api/vms.js";
import type { Element } from "./api/xml.js";
import { fileOf } from "./disks.js";
import { bytesOf } from "./template.js";

/** A VM that is powered off holds no CPU or memory. `disks` are its own. */
export function partsOf({ ref, name, powerState, poolID }: VmSummary, disks: Element[], unused?: boolean): Part[] {
  const uses = usageIn(poolScope(poolID), { hosts: Number(powerState === "poweredOn") });
  const diskParts = disks.map((disk) => {
    const id = fileOf(disk);
    return {
      kind: "disk",
      id,
      uses: usageIn(datastoreScope(datastoreIn(id)), { storage: bytesOf(disk) / GIB }),
      unused,
    };
  });
  return [{ kind: "vm", id: ref.id, name, state: powerState, uses, unused }, ...diskParts];
}

/** Where a VM that exists counts against a resource. Its swap file lies beside its own. */
export function scopeOf({ poolID, vmxPath }: VmSummary, resource: Resource): string {
  return resource === "hosts" ? poolScope(poolID) : datastoreScope(datastoreIn(vmxPath));
}

export function poolScope(id: string | undefined): string {
  return `resource pool ${id ?? "unknown"}`;
}

export function datastoreScope(name: string): string {
  return `datastore ${name}`;
}

function datastoreIn(path: string): string {
  return /^\[(.*?)\]/.exec(path)?.[1] ?? "unknown";
}

/** VMs, disks and ISOs as the driver sees them. */
import { type Part, usageIn } from "../../kit/index.js";
import { GIB } from "../../support/units.js";
import { asOnePart } from "../shared/unstarted-clones.js";
import { vmidScope } from "./addresses.js";
import type { Cluster } from "./api/types.js";
import { disksGoingWith } from "./disks.js";
import { attachedIsos, type Iso } from "./isos.js";
import type { Vm } from "./ownership.js";
import { nodeScope, storageScope } from "./placement.js";
import type { Basics } from "./spec.js";
import { isInRange } from "./vmids.js";

export interface Standing {
  /** A stopped VM that has run keeps its share of the node's memory. A clone that never ran does not count. */
  hasRun: boolean;
}

/** The VM comes first. */
export function partsOf(
  basics: Basics,
  cluster: Cluster,
  vm: Vm,
  isos: Iso[],
  { hasRun }: Standing,
): [Part, ...Part[]] {
  const { vmid, node, config } = vm;
  const hasAddress = vm.marks.addresses !== undefined && isInRange(basics, vmid);
  const uses = [
    ...usageIn(nodeScope(node), { hosts: Number(hasRun) }),
    ...usageIn(vmidScope(basics.vmidRange), { addresses: Number(hasAddress) }),
  ];
  const disks = disksGoingWith(vm).map(({ volid, storage = "", bytes }) => ({ volid, node, storage, bytes }));
  return [
    { kind: "vm", id: `${vmid}`, name: config.name, state: cluster.guests.get(vmid)?.status, uses },
    ...disks.map((disk) => filePart(cluster, "disk", disk)),
    ...isos.map((iso) => filePart(cluster, "iso", iso)),
  ];
}

export function keptPart(basics: Basics, cluster: Cluster, vm: Vm, unused: boolean): Part {
  const [own, ...files] = partsOf(basics, cluster, vm, attachedIsos(basics, vm), { hasRun: false });
  return asOnePart({ ...own, unused }, files);
}

export function filePart(cluster: Cluster, kind: string, file: Omit<Iso, "vmid" | "machine">): Part {
  return { kind, id: file.volid, uses: usageIn(storageScope(cluster, file), { storage: file.bytes / GIB }) };
}

/** Frees a kept VM from a node where it cannot start: by a migration, or else, on proof, by a new clone. */
import { objectKey } from "../../support/object-key.js";
import { sum } from "../../support/sum.js";
import { MIB } from "../../support/units.js";
import type { Cluster, Storage } from "./api/types.js";
import { cloneVm, demandOf } from "./clone.js";
import type { MachineContext } from "./context.js";
import { removeUnstarted } from "./delete.js";
import { disksGoingWith } from "./disks.js";
import { reread } from "./find.js";
import { canMigrate, mayMigrate, migrate } from "./migrate.js";
import type { Vm } from "./ownership.js";
import { bookingAt, type Room, rank, storageScope } from "./placement.js";
import { hasNeverRun } from "./power.js";
import type { Site } from "./site.js";
import { findSites } from "./sites.js";
import type { Spec } from "./spec.js";

/** Stands for a clone that has no VMID yet, so that its booking outlives the VM that it replaces. */
const NO_VMID = 0;
/** More than the ISO that comes and goes with a VM. */
const MIN_GAIN_BYTES = 16 * MIB;

export interface Moved {
  vm: Vm;
  /** It is a new clone. */
  isNew: boolean;
}

/** Takes the VM to the best other node that has room and `suits`. Undefined if there is none, or no way to get there. */
export async function move(
  context: MachineContext,
  spec: Spec,
  vm: Vm,
  cluster: Cluster,
  suits: (room: Room) => boolean,
): Promise<Moved | undefined> {
  const { connection, machine } = context;
  if (machine.providerID) return undefined;
  const view = without(cluster, vm);
  const others = (await findSites(context, spec, view)).sites.filter(({ node }) => node.node !== vm.node);
  function targets(): Site[] {
    const demand = demandOf(context, spec, view);
    const open = others.filter(({ node }) => !connection.refusals.stands(node.node, demand));
    return rank(open, demand).flatMap((room) => (suits(room) ? room.site : []));
  }
  /** With no wait between the choice and this, concurrent moves see each other. */
  function book(site: Site, vmid: number): string {
    const { node } = site.node;
    // On a shared storage, the list counts its disks already.
    const spaces = site.spaces.filter(({ storage }) => !storage.shared);
    connection.ledger.book(
      objectKey(machine),
      bookingAt({ node, vmid }, demandOf(context, spec, view), site.devices, spaces),
    );
    return node;
  }
  if (targets().length === 0) return undefined;

  const reachable = (await mayMigrate(context, vm)) && targets().find(({ node }) => canMigrate(vm, node.node, cluster));
  if (reachable) {
    const migrated = await migrate(context, vm, book(reachable, vm.vmid), cluster);
    if (migrated) return { vm: migrated, isNew: false };
    connection.ledger.cancel(objectKey(machine), vm.vmid);
  }
  const [target] = (await hasNeverRun(context, vm)) ? targets() : [];
  return target && remake(context, spec, vm, cluster, book(target, NO_VMID));
}

/** For a VM that `hasNeverRun`. */
export async function remake(
  context: MachineContext,
  spec: Spec,
  vm: Vm,
  cluster: Cluster,
  target?: string,
): Promise<Moved> {
  await removeUnstarted(context, await reread(context, vm), cluster);
  return { vm: await cloneVm(context, spec, without(cluster, vm), target), isNew: true };
}

/** Whether the node has its own storage of the kind that is full, with more space. No VM can then be sent back. */
export function hasMoreSpace(cluster: Cluster, vm: Vm, node: string, fullScope: string): boolean {
  const { storages } = without(cluster, vm);
  const full = storages.find((one) => one.node === vm.node && storageScope(cluster, one) === fullScope);
  const other = storages.find((one) => one.node === node && one.storage === full?.storage && !one.shared);
  const freeOn = ({ maxdisk = 0, disk = 0 }: Storage): number => maxdisk - disk;
  return full !== undefined && other !== undefined && freeOn(other) > freeOn(full) + MIN_GAIN_BYTES;
}

/** The cluster once the VM has gone. A new list would not show its space as free yet. */
function without(cluster: Cluster, vm: Vm): Cluster {
  const storages = cluster.storages.map((one) => {
    const own = disksGoingWith(vm).filter(
      ({ storage }) => storage === one.storage && (one.shared || one.node === vm.node),
    );
    return { ...one, disk: Math.max(0, (one.disk ?? 0) - sum(own.map(({ bytes }) => bytes))) };
  });
  return { ...cluster, storages, guests: new Map([...cluster.guests].filter(([vmid]) => vmid !== vm.vmid)) };
}

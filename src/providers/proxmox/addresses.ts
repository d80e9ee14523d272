/**
 * Static addresses. A VM's address has the same offset in its range as its VMID has in `vmidRange`. Proxmox gives a
 * VMID to only one guest at a time, so each address is unique too, and the driver needs no record of its own.
 *
 * That works only among classes that map addresses to VMIDs in the same way. To detect a clash with other classes, each
 * VM has a tag for each of its addresses, which the cluster's resource list shows without delay.
 */
import { DriverError, type Shortage } from "../../kit/index.js";
import { groupBy } from "../../support/group.js";
import type { Cluster, Guest } from "./api/types.js";
import type { MachineContext } from "./context.js";
import { addressOf, numberOf } from "./ip.js";
import { type PlacedRange, rangesOf } from "./network-spec.js";
import type { Vm } from "./ownership.js";
import { isUnstarted } from "./power.js";
import type { Spec } from "./spec.js";
import { ADDRESS_PREFIX } from "./tag-forms.js";
import { isInRange } from "./vmids.js";

export interface StaticAddress {
  address: string;
  range: PlacedRange;
  /** Such as `mcm-ip-10.0.0.20+vmbr0+10`. */
  tag: string;
}

/** Returns the addresses that belong to a VMID. A VMID outside `vmidRange` has none. */
export function addressesAt({ networks, vmidRange }: Spec, vmid: number): StaticAddress[] {
  if (!isInRange({ vmidRange }, vmid)) return [];
  return rangesOf(networks).map((range) => {
    const address = addressOf(range.family, numberOf(range.start) + BigInt(vmid - vmidRange.start));
    return { address, range, tag: `${ADDRESS_PREFIX}${address.replaceAll(":", "-")}+${range.segment}` };
  });
}

/** Returns a function that finds, for a VMID, the other guests that already have one of its addresses. */
export function rivalsFor(spec: Spec, cluster: Cluster): (vmid: number) => { address: string; guest: Guest }[] {
  const tagged = [...cluster.guests.values()].flatMap((guest) =>
    guest.template ? [] : guest.tags.filter((tag) => tag.startsWith(ADDRESS_PREFIX)).map((tag) => ({ tag, guest })),
  );
  const holders = groupBy(tagged, ({ tag }) => tag);
  return (vmid: number): { address: string; guest: Guest }[] =>
    addressesAt(spec, vmid).flatMap(({ address, tag }) =>
      (holders.get(tag) ?? []).flatMap(({ guest }) => (guest.vmid === vmid ? [] : { address, guest })),
    );
}

/** Whether the VM was created with exactly the addresses that the class would give it now. */
export function hasClassAddresses(spec: Spec, { vmid, marks: { addresses = [] } }: Vm): boolean {
  const wanted = addressesAt(spec, vmid).map(({ address }) => address);
  return `${wanted}` === `${addresses}` && wanted.length === rangesOf(spec.networks).length;
}

/**
 * Throws if the class now gives the VM other addresses. A guest reads its network settings only once, so a VM keeps the
 * addresses that it was created with.
 */
export function refuseChangedAddresses(spec: Spec, vm: Vm): void {
  if (hasClassAddresses(spec, vm)) return;
  const had = vm.marks.addresses?.join(", ") || "no static address";
  throw new DriverError(
    "FailedPrecondition",
    `VM ${vm.vmid} was made with ${had}, and the class's ranges have changed since: delete its Machine`,
  );
}

/**
 * Throws if another VM has one of this VM's addresses. Call it after the VM has its tags and before it starts, so that
 * of two VMs with the same address, the later one always sees the other.
 */
export async function refuseRivals(context: MachineContext, spec: Spec, vm: Vm): Promise<void> {
  if (!vm.marks.addresses) return;
  const [rival] = rivalsFor(spec, await context.connection.cluster(context.signal))(vm.vmid);
  if (!rival) return;
  const clash = `VM ${rival.guest.vmid} also has the address ${rival.address} of VM ${vm.vmid}`;
  // If the VM has never started, the next attempt replaces it with a clone that has another address.
  if (isUnstarted(context, vm)) throw new DriverError("Aborted", clash);
  throw new DriverError("FailedPrecondition", `${clash}: delete one of the two`);
}

/** The scope of an address shortage. Classes that share addresses also share VMIDs, so the VMID range identifies it. */
export function vmidScope({ start, end }: Spec["vmidRange"]): string {
  return `VMIDs ${start} to ${end}`;
}

export function noVmid({ networks, vmidRange }: Spec): DriverError {
  const [range] = rangesOf(networks);
  const shortage: Shortage = { resource: range ? "addresses" : "other", scope: vmidScope(vmidRange), amount: 1 };
  const vmids = `from ${vmidRange.start} to ${vmidRange.end}`;
  return new DriverError(
    [shortage],
    range
      ? `no address from ${range.start} to ${range.end} is free with its VMID ${vmids}: widen both ranges`
      : `found no free VMID ${vmids}: widen vmidRange`,
  );
}

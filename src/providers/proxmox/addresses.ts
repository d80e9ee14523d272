/**
 * Static addresses. A VM's address is as far from its range's start as its VMID is from the start of `vmidRange`.
 * Proxmox gives a VMID to one guest at a time, so it also gives an address to one, and nothing else keeps a record.
 *
 * That holds among classes that pair addresses and VMIDs alike. Against the others, each VM has a tag for each of its
 * addresses, which the cluster's list shows at once.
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

/** None for a VMID outside `vmidRange`. */
export function addressesAt({ networks, vmidRange }: Spec, vmid: number): StaticAddress[] {
  if (!isInRange({ vmidRange }, vmid)) return [];
  return rangesOf(networks).map((range) => {
    const address = addressOf(range.family, numberOf(range.start) + BigInt(vmid - vmidRange.start));
    return { address, range, tag: `${ADDRESS_PREFIX}${address.replaceAll(":", "-")}+${range.segment}` };
  });
}

/** Each guest of another VMID that has one of the addresses of `vmid`. */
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

/** Whether the VM was made with just the addresses that the class gives it now. */
export function hasClassAddresses(spec: Spec, { vmid, marks: { addresses = [] } }: Vm): boolean {
  const wanted = addressesAt(spec, vmid).map(({ address }) => address);
  return `${wanted}` === `${addresses}` && wanted.length === rangesOf(spec.networks).length;
}

/** A guest reads its network settings once, so a VM keeps the addresses that it was made with. */
export function refuseChangedAddresses(spec: Spec, vm: Vm): void {
  if (hasClassAddresses(spec, vm)) return;
  const had = vm.marks.addresses?.join(", ") || "no static address";
  throw new DriverError(
    "FailedPrecondition",
    `VM ${vm.vmid} was made with ${had}, and the class's ranges have changed since: delete its Machine`,
  );
}

/** Call it after the VM has its tags and before it starts: of two VMs with one address, the later then sees the other. */
export async function refuseRivals(context: MachineContext, spec: Spec, vm: Vm): Promise<void> {
  if (!vm.marks.addresses) return;
  const [rival] = rivalsFor(spec, await context.connection.cluster(context.signal))(vm.vmid);
  if (!rival) return;
  const clash = `VM ${rival.guest.vmid} also has the address ${rival.address} of VM ${vm.vmid}`;
  // The next attempt makes an unstarted VM anew, with another address.
  if (isUnstarted(context, vm)) throw new DriverError("Aborted", clash);
  throw new DriverError("FailedPrecondition", `${clash}: delete one of the two`);
}

/** Classes that share addresses share their VMIDs, so those name the scope. */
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

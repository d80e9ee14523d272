import { CSI_OWNER } from "./fields.js";
import { machineDigest } from "./ownership.js";
import type { Basics } from "./spec.js";

/**
 * The number of candidate VMIDs. If the range is half full, only one Machine in four billion finds all of them taken.
 */
const CANDIDATES = 32;
/**
 * The number of candidates with static addresses, which are scarce. A range up to this size can be used completely, and
 * a larger one to about 98 %.
 */
const STATIC_CANDIDATES = 1024;

/**
 * Returns the VMIDs that a Machine may get, best first. They derive from its name because a clone has neither name nor
 * description while its first disk is copied, so a restarted driver can recognise it only by its VMID. Proxmox's
 * `nextid` does not help, as it reserves nothing.
 */
export function candidateVmids(basics: Basics, machine: string): number[] {
  const { start, end } = basics.vmidRange;
  const size = end - start + 1;
  const hash = Number.parseInt(machineDigest(basics, machine), 16);
  const first = hash % size;
  // A stride that shares no factor with the size visits no VMID twice.
  let stride = (Math.floor(hash / size) % size) + 1;
  while (greatestCommonDivisor(stride, size) !== 1) stride++;
  const vmids = Array.from(
    { length: Math.min(basics.hasStaticAddresses ? STATIC_CANDIDATES : CANDIDATES, size) },
    (_, step) => start + ((first + step * stride) % size),
  );
  return vmids.filter((vmid) => vmid !== CSI_OWNER);
}

export function isInRange({ vmidRange }: Pick<Basics, "vmidRange">, vmid: number): boolean {
  return vmid >= vmidRange.start && vmid <= vmidRange.end;
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

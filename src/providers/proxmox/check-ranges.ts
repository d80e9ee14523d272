/** Checks a class's VMIDs and static addresses for `check`, against the cluster's guests and against other classes. */
import type { Finding, Findings } from "../../kit/index.js";
import { addressesAt, rivalsFor } from "./addresses.js";
import type { Cluster } from "./api/types.js";
import { describeHalfDestroyed } from "./half-destroyed.js";
import { numberOf } from "./ip.js";
import { overlap, type PlacedRange, rangesOf } from "./network-spec.js";
import type { Spec } from "./spec.js";
import { isInRange } from "./vmids.js";

const MAX_NAMED = 5;

/** Reports conflicts in the class's ranges. Returns how many VMIDs are free and have free addresses. */
export function checkVmids(spec: Spec, cluster: Cluster, findings: Findings): number {
  const { start, end } = spec.vmidRange;
  const holders = [...cluster.guests.values()].filter(({ vmid }) => isInRange(spec, vmid));
  for (const guest of holders.filter(({ lock }) => lock === "destroyed")) {
    findings.add(
      "warning",
      ["providerSpec", "vmidRange"],
      `unless it is still running, ${describeHalfDestroyed(guest)}`,
    );
  }
  const [range] = rangesOf(spec.networks);
  if (!range) return end - start + 1 - holders.length;

  const path = ["providerSpec", ...range.path];
  const vmids = Array.from({ length: end - start + 1 }, (_, offset) => start + offset);
  const rivalsOf = rivalsFor(spec, cluster);
  const clashes = vmids.flatMap((vmid) => rivalsOf(vmid).map((rival) => ({ ...rival, vmid })));
  const taken = new Set([...holders, ...clashes].map(({ vmid }) => vmid));
  findings.add("ok", path, `${vmids.length - taken.size} of ${vmids.length} addresses are free`);
  if (clashes.length > 0) {
    const named = clashes.map(({ address, guest, vmid }) => `${address} is VM ${guest.vmid}'s, not ${vmid}'s`);
    findings.add("fault", path, `another class pairs these addresses with other VMIDs: ${some(named)}`);
  }
  // Skip locked guests, because a new clone does not have our tags yet.
  const strangers = holders.filter(
    ({ vmid, tags, lock }) => !lock && !tags.includes(addressesAt(spec, vmid)[0]?.tag ?? ""),
  );
  if (strangers.length > 0) {
    const named = some(strangers.map(({ vmid }) => `${vmid}`));
    findings.add(
      "warning",
      ["providerSpec", "vmidRange"],
      `these VMIDs are in other use, so their addresses cannot be had: ${named}`,
    );
  }
  return vmids.length - taken.size;
}

/**
 * Compares two classes. Shared addresses must map to the same VMIDs, and shared VMIDs should map to the same addresses.
 */
export function checkBeside(spec: Spec, other: Spec, otherName: string): Finding[] {
  const [ranges, others] = [rangesOf(spec.networks), rangesOf(other.networks)];
  if (spec.region !== other.region || ranges.length === 0 || others.length === 0) return [];
  const shared = ranges.flatMap((range) => others.filter((one) => overlap(range, one)).map((one) => ({ range, one })));
  const shiftOf = (range: PlacedRange, { vmidRange }: Spec): bigint => numberOf(range.start) - BigInt(vmidRange.start);
  const faults = shared.flatMap(({ range, one }): Finding | [] => {
    const gap = shiftOf(range, spec) - shiftOf(one, other);
    const remedy = `start vmidRange at ${BigInt(spec.vmidRange.start) + gap}, or keep the addresses apart`;
    const message = `overlaps ${one.start} to ${one.end} of class ${otherName}, which pairs them with other VMIDs: ${remedy}`;
    return gap === 0n ? [] : { level: "fault", path: ["providerSpec", ...range.path], message };
  });
  const sharesVmids = isInRange(other, spec.vmidRange.start) || isInRange(spec, other.vmidRange.start);
  if (shared.length > 0 || !sharesVmids) return faults;
  const message = `overlaps that of class ${otherName}, which has other addresses: each VM of one makes an address of the other unusable`;
  return [{ level: "warning", path: ["providerSpec", "vmidRange"], message }];
}

function some(items: string[]): string {
  const more = items.length > MAX_NAMED ? [`and ${items.length - MAX_NAMED} more`] : [];
  return [...items.slice(0, MAX_NAMED), ...more].join(", ");
}

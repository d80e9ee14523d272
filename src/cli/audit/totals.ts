/** How much capacity some cloud resources take up. */
import { amountOf, type Part } from "../../kit/parts.js";
import type { Survey } from "./survey.js";
import { VERDICTS, type Verdict } from "./verdicts.js";

export interface Size {
  volumes: number;
  gib: number;
  addresses: number;
}

export function sizeOf(parts: readonly Part[]): Size {
  // A hypervisor has no quota of volumes, so its disks report no such usage and are counted here.
  const disks = parts.filter(({ kind }) => kind === "disk").length;
  const gib = Math.round(amountOf(parts, "storage") * 100) / 100;
  return { volumes: amountOf(parts, "volumes") + disks, gib, addresses: amountOf(parts, "addresses") };
}

export function totalsOf({ parts }: Survey): [Verdict, { parts: number } & Size][] {
  return VERDICTS.map((verdict) => {
    const judged = parts.filter((part) => part.verdict === verdict);
    return [verdict, { parts: judged.length, ...sizeOf(judged) }];
  });
}

export function countFindings({ parts, lost }: Survey): number {
  return parts.filter(({ finding }) => finding).length + lost.length;
}

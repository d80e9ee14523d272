/** What a Machine has in the cloud, and what the cloud lacks. Providers report both, and the driver decides by them. */
import { counted } from "../support/plural.js";
import { sum } from "../support/sum.js";

/**
 * What can run out.
 * - `hosts`: room for a running server.
 * - `servers`, `cores`, `memory` (in MiB), `volumes`, `ports`: quotas of these.
 * - `storage`: disk space in GiB, or a quota of it.
 * - `flavor`: the cloud does not offer the machine's type.
 * - `other`: anything that no waiting Machine can give back, such as a quota that we do not know.
 */
export type Resource =
  "hosts" | "servers" | "cores" | "memory" | "volumes" | "storage" | "ports" | "addresses" | "flavor" | "other";

/** A share of a resource. */
export interface Usage {
  resource: Resource;
  /** Where it is counted, such as "project 1f3a…". Parts and shortages spell one scope alike. */
  scope: string;
  amount: number;
}

/** Of an error's shortages, it is enough to end all those of one scope: other scopes are other places to go. */
export interface Shortage {
  resource: Resource;
  /** Empty only inside a provider, until `DriverError.within` has named it. */
  scope: string;
  /** By how much, if the cloud tells. */
  amount?: number | undefined;
}

/** One thing that a Machine has in the cloud. */
export interface Part {
  /** Such as "server" or "volume". */
  kind: string;
  id: string;
  /** Its name and state in the cloud, and when it was made, each where the cloud tells. */
  name?: string | undefined;
  state?: string | undefined;
  createdAt?: number | undefined;
  /** What it takes up. A server that never ran takes up no `hosts`. */
  uses: Usage[];
  /** It is proven that no server needs it, and that nobody's data is on it. */
  unused?: boolean | undefined;
  /** Why it is not removed. Completes "it stays: …". */
  stays?: string | undefined;
}

/** For an error table, which knows what ran out and not where. */
export function outOf(resource: Resource, amount?: number): Shortage[] {
  return [{ resource, scope: "", amount }];
}

/** The usage of each resource whose amount is above 0. */
export function usageIn(scope: string, amounts: Partial<Record<Resource, number>>): Usage[] {
  const entries = Object.entries(amounts) as [Resource, number][];
  return entries.filter(([, amount]) => amount > 0).map(([resource, amount]) => ({ resource, scope, amount }));
}

/** Stands for one resource in one scope. */
export function quotaKey({ resource, scope }: Shortage): string {
  return `${resource} in ${scope}`;
}

/** How much the parts take up of what has run out, in its scope. */
export function shareOf(parts: readonly Part[], shortage: Shortage): number {
  const usages = parts.flatMap(({ uses }) => uses).filter((usage) => quotaKey(usage) === quotaKey(shortage));
  return sum(usages.map(({ amount }) => amount));
}

/** How much the parts take up of a resource, in all scopes. */
export function amountOf(parts: readonly Part[], resource: Resource): number {
  return sum(parts.flatMap(({ uses }) => uses).map((usage) => (usage.resource === resource ? usage.amount : 0)));
}

/** In the kinds' alphabetical order. */
export function countByKind(parts: readonly Part[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const kind of parts.map((part) => part.kind).sort()) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return counts;
}

/** Such as "2 ports, 1 volume". */
export function describeCounts(byKind: Iterable<[string, number]>): string {
  return [...byKind].map(([kind, count]) => counted(count, kind)).join(", ");
}

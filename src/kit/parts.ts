/** Cloud resources (parts) and capacity shortages. Providers report both, and the driver decides what follows. */
import { counted } from "../support/plural.js";
import { sum } from "../support/sum.js";

/**
 * A kind of capacity that can run out. For a thing in the cloud, such as one volume, see `Part`.
 *
 * - `hosts`: space on a host for a running server.
 * - `servers`, `cores`, `memory` (in MiB), `volumes`, `ports`: the quotas of these.
 * - `storage`: disk space in GiB, or a quota of it.
 * - `addresses`: free IP addresses.
 * - `flavor`: the cloud does not offer the machine's type.
 * - `other`: anything that no waiting Machine can give back, such as a quota that the provider does not know.
 */
export type Resource =
  "hosts" | "servers" | "cores" | "memory" | "volumes" | "storage" | "ports" | "addresses" | "flavor" | "other";

/** How much of one kind of capacity a cloud resource takes up, such as 50 GiB of a project's storage. */
export interface Usage {
  resource: Resource;
  /** Where the capacity is counted, such as "project 1f3a…". It must match the `scope` of a `Shortage` exactly. */
  scope: string;
  /** In MiB for `memory`, in GiB for `storage`, and otherwise a count. */
  amount: number;
}

/**
 * A capacity shortage: what the cloud ran out of, where, and by how much. If an error has shortages in several scopes,
 * such as two datastores, the driver takes the scopes as alternatives: ending all shortages of one is enough.
 */
export interface Shortage {
  resource: Resource;
  /**
   * Where the capacity ran out, such as "project 1f3a…", spelled as in `Usage.scope`. It may be empty inside a
   * provider, but `DriverError.within` must fill it in before the error reaches the driver.
   */
  scope: string;
  /** How much is missing, if the cloud says so. */
  amount?: number | undefined;
}

/** A cloud resource that belongs to a Machine, such as its server, a volume or a port. */
export interface Part {
  /** Such as "server" or "volume". */
  kind: string;
  /** The resource's ID in the cloud. With `kind`, it must be unique within one installation of the cloud. */
  id: string;
  /** The resource's name in the cloud, if it has one. */
  name?: string | undefined;
  /** The resource's state as the cloud names it, such as "available". */
  state?: string | undefined;
  /** When the resource was created, in milliseconds since the epoch, if the cloud says so. */
  createdAt?: number | undefined;
  /** The capacity that the resource takes up. A server that never ran takes up no `hosts`. */
  uses: Usage[];
  /**
   * True only if the provider can show that no server needs the resource and that it holds nobody's data. The driver
   * may then have it deleted, to free quota for another Machine.
   */
  unused?: boolean | undefined;
  /** Set if the resource is not deleted, to the reason. It completes the sentence "it stays: …". */
  stays?: string | undefined;
}

/**
 * Makes the verdict for a `DriverError` that reports a capacity shortage, with an empty scope. Use it where you know
 * what ran out but not where, as in a table of the cloud's errors. Add the scope later with `DriverError.within`.
 */
export function outOf(resource: Resource, amount?: number): Shortage[] {
  return [{ resource, scope: "", amount }];
}

/** Builds a `Part`'s `uses` from its amounts in one scope. Amounts of 0 or less are left out. */
export function usageIn(scope: string, amounts: Partial<Record<Resource, number>>): Usage[] {
  const entries = Object.entries(amounts) as [Resource, number][];
  return entries.filter(([, amount]) => amount > 0).map(([resource, amount]) => ({ resource, scope, amount }));
}

/** A map key for one kind of capacity in one scope. */
export function quotaKey({ resource, scope }: Shortage): string {
  return `${resource} in ${scope}`;
}

/** Returns how much `parts` take up of the kind of capacity that has run out, in the scope of the shortage. */
export function shareOf(parts: readonly Part[], shortage: Shortage): number {
  const usages = parts.flatMap(({ uses }) => uses).filter((usage) => quotaKey(usage) === quotaKey(shortage));
  return sum(usages.map(({ amount }) => amount));
}

/** Returns how much `parts` take up of one kind of capacity, in all scopes together. */
export function amountOf(parts: readonly Part[], resource: Resource): number {
  return sum(parts.flatMap(({ uses }) => uses).map((usage) => (usage.resource === resource ? usage.amount : 0)));
}

/** Counts `parts` by kind, with the kinds in alphabetical order. */
export function countByKind(parts: readonly Part[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const kind of parts.map((part) => part.kind).sort()) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return counts;
}

/** Formats counts as in "2 ports, 1 volume". */
export function describeCounts(byKind: Iterable<[string, number]>): string {
  return [...byKind].map(([kind, count]) => counted(count, kind)).join(", ");
}

import { type Clock, MINUTE, SECOND } from "../../support/clock.js";
import type { Cluster } from "./api/types.js";

/**
 * How long until the cluster's list reliably shows a change. Its statistics are up to 14 s old, or older on a busy
 * node.
 */
export const LIST_LAG_MS = 30 * SECOND;
/** When to drop an expired booking. No call keeps using one snapshot of the cluster's list for this long. */
const FORGET_AFTER_MS = 30 * MINUTE;

export interface Booking {
  vmid: number;
  node: string;
  ofClass: string;
  ofPool: string | undefined;
  memoryBytes: number;
  /** The storage space that the VM's disks take as soon as they are created. */
  disks: { storage: string; bytes: number }[];
  devices: { mapping: string; needed: number }[];
}

/**
 * Records the capacity that this process's creates have claimed, until the cluster's list shows their VMs. There is one
 * ledger for each Proxmox cluster.
 */
export class Ledger {
  readonly #clock: Clock;
  readonly #entries = new Map<string, { booking: Booking; until: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** `owner` identifies a Machine. A new booking replaces that Machine's earlier one. */
  book(owner: string, booking: Booking): void {
    this.#entries.set(owner, { booking, until: Number.POSITIVE_INFINITY });
  }

  /** Call this when a create has ended. Its booking expires once the cluster's list has had time to show the VM. */
  end(owner: string): void {
    const now = this.#clock.now();
    const entry = this.#entries.get(owner);
    if (entry) entry.until = Math.min(entry.until, now + LIST_LAG_MS);
    for (const [other, { until }] of this.#entries) if (until < now - FORGET_AFTER_MS) this.#entries.delete(other);
  }

  /** Drops the booking of a VM that was deleted, or was never created. */
  cancel(owner: string, vmid: number): void {
    if (this.#entries.get(owner)?.booking.vmid === vmid) this.#entries.delete(owner);
  }

  /** Returns the bookings that this snapshot of the cluster may not show yet, except that of `owner`. */
  missingFrom(cluster: Cluster, owner?: string): Booking[] {
    const entries = [...this.#entries].filter(([other, { until }]) => other !== owner && until > cluster.seenAt);
    return entries.map(([, { booking }]) => booking);
  }
}

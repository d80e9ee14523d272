import { type Clock, MINUTE, SECOND } from "../../support/clock.js";
import type { Cluster } from "./api/types.js";

/** The figures in the cluster's list are up to 14 s old, and older on a busy node. */
export const LIST_LAG_MS = 30 * SECOND;
/** No call works that long with one list. */
const FORGET_AFTER_MS = 30 * MINUTE;

export interface Booking {
  vmid: number;
  node: string;
  ofClass: string;
  ofPool: string | undefined;
  memoryBytes: number;
  /** The space that its disks will take at once. */
  disks: { storage: string; bytes: number }[];
  devices: { mapping: string; needed: number }[];
}

/** What this process's creates take, until the cluster's list shows it. One for each Proxmox cluster. */
export class Ledger {
  readonly #clock: Clock;
  readonly #entries = new Map<string, { booking: Booking; until: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** `owner` stands for a Machine, and has one booking at most. */
  book(owner: string, booking: Booking): void {
    this.#entries.set(owner, { booking, until: Number.POSITIVE_INFINITY });
  }

  /** The create has ended, and the list will soon show what it left. */
  end(owner: string): void {
    const now = this.#clock.now();
    const entry = this.#entries.get(owner);
    if (entry) entry.until = Math.min(entry.until, now + LIST_LAG_MS);
    for (const [other, { until }] of this.#entries) if (until < now - FORGET_AFTER_MS) this.#entries.delete(other);
  }

  /** The VM is gone, or was never made. */
  cancel(owner: string, vmid: number): void {
    if (this.#entries.get(owner)?.booking.vmid === vmid) this.#entries.delete(owner);
  }

  /** The bookings that this list may not show yet, but for `owner`'s own. */
  missingFrom(cluster: Cluster, owner?: string): Booking[] {
    const entries = [...this.#entries].filter(([other, { until }]) => other !== owner && until > cluster.seenAt);
    return entries.map(([, { booking }]) => booking);
  }
}

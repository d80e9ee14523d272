/** Proxmox neither chooses a node nor refuses one that is full, so both happen here. */
import { DriverError, type Shortage, timesIn } from "../../kit/index.js";
import { sum } from "../../support/sum.js";
import { GIB, MIB } from "../../support/units.js";
import type { Cluster, StorageAddress } from "./api/types.js";
import type { Booking } from "./ledger.js";
import { tagOf } from "./ownership.js";
import type { Site } from "./sites.js";
import type { Spec } from "./spec.js";

export interface Demand {
  spec: Spec;
  cluster: Cluster;
  /** Creates that the list may not show yet. */
  bookings: Booking[];
  ofClass: string;
}

export interface Room {
  site: Site;
  /** Memory that is not yet given to a guest, whether that runs or not. */
  memoryBytes: number;
  diskBytes: number;
  /** Whether the memory is also unused just now. Caches count as used, so this ranks nodes and refuses none. */
  idle: boolean;
  /** VMs of the class. */
  siblings: number;
}

export function roomAt(site: Site, { spec, cluster, bookings, ofClass }: Demand): Room {
  const { node, maxmem = 0, mem = 0 } = site.node;
  const size = spec.memoryMiB * MIB;
  const booked = new Set(bookings.map(({ vmid }) => vmid));
  const listed = [...cluster.guests.values()].filter(
    (one) => one.node === node && !one.template && !booked.has(one.vmid),
  );
  const coming = bookings.filter((booking) => booking.node === node);
  // A guest whose size the list does not know yet is most likely another driver's, and like ours.
  const given = sum(listed.map((guest) => (guest.lock === "clone" ? size : guest.maxmem || size)));
  const limit = (maxmem * spec.memoryOvercommitPercent) / 100 || Number.POSITIVE_INFINITY;

  const { storage, shared, maxdisk = 0, disk = 0 } = site.storage;
  const copies = (shared ? bookings : coming).map((one) => (one.disk?.storage === storage ? one.disk.bytes : 0));
  const comingBytes = sum(coming.map(({ memoryBytes }) => memoryBytes));
  return {
    site,
    memoryBytes: limit - given - comingBytes,
    diskBytes: maxdisk - disk - sum(copies),
    idle: maxmem - mem - comingBytes >= size,
    siblings: [...listed.map(tagOf), ...coming].filter((one) => one?.ofClass === ofClass).length,
  };
}

/** The sites with room for one more VM, best first: idle memory, then fewest of the class, then most memory. */
export function rank(sites: Site[], demand: Demand): Room[] {
  return sites
    .map((site) => roomAt(site, demand))
    .filter((room) => room.memoryBytes >= demand.spec.memoryMiB * MIB && room.diskBytes >= room.site.diskBytes)
    .sort((a, b) => Number(b.idle) - Number(a.idle) || a.siblings - b.siblings || b.memoryBytes - a.memoryBytes || 0);
}

export function bookingAt({ node, storage, diskBytes }: Site, { spec, ofClass }: Demand, vmid: number): Booking {
  const disk = spec.clone.full ? { storage: storage.storage, bytes: diskBytes } : undefined;
  return { vmid, node: node.node, ofClass, memoryBytes: spec.memoryMiB * MIB, disk };
}

/** Any one of its shortages, if it ended, would make room. */
export function noRoom(sites: Site[], outages: string[], demand: Demand): DriverError {
  const { cluster } = demand;
  const { memoryMiB } = demand.spec;
  const reasons: string[] = [];
  const shortages = sites.map((site): Shortage => {
    const { memoryBytes, diskBytes } = roomAt(site, demand);
    const { node } = site.node;
    if (memoryBytes < memoryMiB * MIB) {
      reasons.push(`node ${node} has ${timesIn(memoryBytes, MIB)} MiB left`);
      return { resource: "hosts", scope: nodeScope(node), amount: 1 };
    }
    const left = `${timesIn(diskBytes, GIB)} of ${Math.ceil(site.diskBytes / GIB)} GiB left`;
    reasons.push(`storage ${site.storage.storage} has ${left} on node ${node}`);
    return {
      resource: "storage",
      scope: storageScope(cluster, site.storage),
      amount: (site.diskBytes - diskBytes) / GIB,
    };
  });
  const message = `no node has room for a VM of ${memoryMiB} MiB: ${[...reasons, ...outages].join(", ")}`;
  // Every node reports a shared storage.
  const distinct = [...new Map(shortages.map((one) => [one.scope, one])).values()];
  return new DriverError(sites.length > 0 ? distinct : [{ resource: "hosts", scope: "every node" }], message);
}

/** How many more VMs `rank` would admit. Infinite if nothing limits them. */
export function countRoom(sites: Site[], demand: Demand): number {
  const { memoryMiB, clone } = demand.spec;
  const byStorage = new Map<string, { byMemory: number; byDisk: number }>();
  for (const room of sites.map((site) => roomAt(site, demand))) {
    const key = storageScope(demand.cluster, room.site.storage);
    const copies = timesIn(room.diskBytes, room.site.diskBytes || 1);
    byStorage.set(key, {
      byMemory: (byStorage.get(key)?.byMemory ?? 0) + timesIn(room.memoryBytes, memoryMiB * MIB),
      // A linked clone takes space only as it is written to.
      byDisk: clone.full || copies === 0 ? copies : Number.POSITIVE_INFINITY,
    });
  }
  return sum([...byStorage.values()].map(({ byMemory, byDisk }) => Math.min(byMemory, byDisk)));
}

export function nodeScope(node: string): string {
  return `node ${node}`;
}

export function storageScope({ storages }: Cluster, { node, storage }: StorageAddress): string {
  const isShared = storages.some((one) => one.storage === storage && one.shared);
  return isShared ? `storage ${storage}` : `storage ${storage} on node ${node}`;
}

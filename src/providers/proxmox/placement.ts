/** Proxmox neither chooses a node nor refuses one that is full, so both happen here. */
import { DriverError, type Shortage } from "../../kit/index.js";
import { sum } from "../../support/sum.js";
import { timesIn } from "../../support/times-in.js";
import { GIB, MIB } from "../../support/units.js";
import { poolOf } from "../shared/machine-names.js";
import { spaceShortage } from "../shared/space.js";
import { type Cluster, type StorageAddress, storageAt, type VmAddress } from "./api/types.js";
import type { Booking } from "./ledger.js";
import { tagOf } from "./ownership.js";
import type { Devices, Site, Space } from "./site.js";
import type { Spec } from "./spec.js";

/** Proxmox asks 2 GiB for its own services, and each guest's QEMU process takes more than the guest is given. */
const HOST_RESERVE = { minBytes: 2 * GIB, share: 0.05 };

export interface Demand {
  spec: Spec;
  cluster: Cluster;
  /** Creates that the list may not show yet. */
  bookings: Booking[];
  ofClass: string;
  /** The Machine's MachineDeployment, which stays the same when a roll brings a new class. */
  ofPool?: string | undefined;
}

export interface Room {
  site: Site;
  /** Memory that is not yet given to a guest, whether that runs or not. The same goes for devices. */
  memoryBytes: number;
  devices: (Devices & { free: number })[];
  spaces: (Space & { freeBytes: number })[];
  /** Whether the memory is also unused just now. Caches count as used, so this ranks nodes and refuses none. */
  idle: boolean;
  /** How many VMs it has of the Machine's pool, and of its class. */
  ofPool: number;
  ofClass: number;
}

export function roomAt(site: Site, { spec, cluster, bookings, ofClass, ofPool }: Demand): Room {
  const { node, maxmem = 0, mem = 0 } = site.node;
  const size = spec.memoryMiB * MIB;
  const booked = new Set(bookings.map(({ vmid }) => vmid));
  const listed = [...cluster.guests.values()].filter(
    (one) => one.node === node && !one.template && !booked.has(one.vmid),
  );
  const coming = bookings.filter((booking) => booking.node === node);
  // A guest whose size the list does not know yet is most likely another driver's, and like ours.
  const given = sum(listed.map((guest) => (guest.lock === "clone" ? size : guest.maxmem || size)));
  const comingBytes = sum(coming.map(({ memoryBytes }) => memoryBytes));

  const devices = site.devices.map((one) => {
    const held = listed.map(({ vmid }) => one.held.get(vmid) ?? 0);
    const promised = coming.flatMap(({ devices }) => devices).filter(({ mapping }) => mapping === one.mapping);
    return { ...one, free: one.total - sum(held) - sum(promised.map(({ needed }) => needed)) };
  });
  const spaces = site.spaces.map((one) => {
    const { storage, shared, maxdisk = 0, disk = 0 } = one.storage;
    const copies = (shared ? bookings : coming)
      .flatMap(({ disks }) => disks)
      .filter((copy) => copy.storage === storage);
    return { ...one, freeBytes: maxdisk - disk - sum(copies.map(({ bytes }) => bytes)) };
  });
  const known = listed.flatMap((guest) => {
    const tag = tagOf(guest);
    return tag ? { ofClass: tag.ofClass, ofPool: poolOf(guest.name ?? "") } : [];
  });
  const neighbours = [...known, ...coming];
  return {
    site,
    memoryBytes: memoryForGuests(spec, maxmem) - given - comingBytes,
    devices,
    spaces,
    idle: maxmem - mem - comingBytes >= size,
    ofPool: neighbours.filter((one) => ofPool && one.ofPool === ofPool).length,
    ofClass: neighbours.filter((one) => one.ofClass === ofClass).length,
  };
}

function memoryForGuests({ memoryOvercommitPercent: percent }: Spec, nodeBytes: number): number {
  if (percent === undefined) return nodeBytes - Math.max(HOST_RESERVE.minBytes, nodeBytes * HOST_RESERVE.share);
  return percent === 0 ? Number.POSITIVE_INFINITY : (nodeBytes * percent) / 100;
}

/** Why the node has no room to run one more VM, whatever its storages have. */
export function whyFull({ site, memoryBytes, devices }: Room, spec: Spec): string | undefined {
  const { node } = site.node;
  if (memoryBytes < spec.memoryMiB * MIB) return `node ${node} has ${timesIn(memoryBytes, MIB)} MiB left`;
  const lacking = devices.find(({ free, needed }) => free < needed);
  return (
    lacking && `node ${node} has ${Math.max(0, lacking.free)} of ${lacking.total} PCI devices ${lacking.mapping} left`
  );
}

/** The sites with room for one more VM, best first: idle memory, fewest of the pool, fewest of the class, most memory. */
export function rank(sites: Site[], demand: Demand): Room[] {
  return sites
    .map((site) => roomAt(site, demand))
    .filter((room) => !whyFull(room, demand.spec) && room.spaces.every(({ bytes, freeBytes }) => freeBytes >= bytes))
    .sort(
      (a, b) =>
        Number(b.idle) - Number(a.idle) ||
        a.ofPool - b.ofPool ||
        a.ofClass - b.ofClass ||
        b.memoryBytes - a.memoryBytes ||
        0,
    );
}

export function bookingAt(
  { node, vmid }: VmAddress,
  { spec, ofClass, ofPool }: Demand,
  devices: Devices[] = [],
  spaces: Space[] = [],
): Booking {
  return {
    vmid,
    node,
    ofClass,
    ofPool,
    memoryBytes: spec.memoryMiB * MIB,
    disks: spaces.map(({ storage, takenBytes }) => ({ storage: storage.storage, bytes: takenBytes })),
    devices: devices.map(({ mapping, needed }) => ({ mapping, needed })),
  };
}

/** Any one of its shortages, if it ended, would make room or show what else is lacking. */
export function noRoom(sites: Site[], outages: string[], demand: Demand): DriverError {
  const { cluster, spec } = demand;
  const reasons: string[] = [];
  const shortages = sites.flatMap((site): Shortage | [] => {
    const room = roomAt(site, demand);
    const { node } = site.node;
    const full = whyFull(room, spec);
    if (full) {
      reasons.push(full);
      return { resource: "hosts", scope: nodeScope(node), amount: 1 };
    }
    const space = room.spaces.find(({ bytes, freeBytes }) => freeBytes < bytes);
    if (!space) return [];
    const { storage, bytes, freeBytes } = space;
    const left = `${timesIn(freeBytes, GIB)} of ${Math.ceil(bytes / GIB)} GiB left`;
    reasons.push(`storage ${storage.storage} has ${left} on node ${node}`);
    return spaceShortage(storageScope(cluster, storage), bytes - freeBytes);
  });
  const message = `no node has room for a VM of ${spec.memoryMiB} MiB: ${[...reasons, ...outages].join(", ")}`;
  // Every node reports a shared storage.
  const distinct = [...new Map(shortages.map((one) => [one.scope, one])).values()];
  return new DriverError(distinct.length > 0 ? distinct : [{ resource: "hosts", scope: "every node" }], message);
}

/** The shortage of a storage that has refused `bytes` more. */
export function lackOf(cluster: Cluster, place: StorageAddress, bytes: number): Shortage {
  const { maxdisk, disk = 0 } = storageAt(cluster, place.node, place.storage) ?? {};
  return spaceShortage(storageScope(cluster, place), maxdisk ? bytes - (maxdisk - disk) : 0);
}

/** How many more VMs `rank` would admit. Infinite if nothing limits them. */
export function countRoom(sites: Site[], demand: Demand): number {
  const takenByScope = new Map<string, number>();
  const counts = sites.map((site) => {
    const { memoryBytes, devices, spaces } = roomAt(site, demand);
    const scoped = spaces.map((space) => ({ ...space, scope: storageScope(demand.cluster, space.storage) }));
    const count = Math.min(
      timesIn(memoryBytes, demand.spec.memoryMiB * MIB),
      ...devices.map(({ free, needed }) => timesIn(free, needed)),
      ...scoped.map(({ scope, freeBytes, bytes, takenBytes }) => {
        const spare = freeBytes - (takenByScope.get(scope) ?? 0) - bytes;
        if (spare < 0) return 0;
        return takenBytes === 0 ? Number.POSITIVE_INFINITY : 1 + timesIn(spare, takenBytes);
      }),
    );
    for (const { scope, takenBytes } of scoped)
      if (takenBytes > 0) takenByScope.set(scope, (takenByScope.get(scope) ?? 0) + count * takenBytes);
    return count;
  });
  return sum(counts);
}

export function nodeScope(node: string): string {
  return `node ${node}`;
}

export function storageScope({ storages }: Cluster, { node, storage }: StorageAddress): string {
  const isShared = storages.some((one) => one.storage === storage && one.shared);
  return isShared ? `storage ${storage}` : `storage ${storage} on node ${node}`;
}

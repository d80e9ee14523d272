import pLimit from "p-limit";
import type { ListContext, Listing } from "../../kit/index.js";
import type { Cluster, Guest } from "./api/types.js";
import type { ClassContext } from "./context.js";
import { unlessUnreachable } from "./errors.js";
import { readGuest, type Sighting } from "./find.js";
import { type Iso, isIsoOf, isoPlaces, isosAt } from "./isos.js";
import { leftoverID, proveOwned } from "./ownership.js";
import { filePart, partsOf } from "./parts.js";
import type { Basics } from "./spec.js";
import { candidateVmids, isInRange } from "./vmids.js";

/** Half of the concurrent requests that one node may get, so that other calls never queue behind a list. */
const READS_AT_A_TIME = 8;

/** The guests that were read, by VMID. Undefined stands for a guest that no longer exists. */
type Sightings = Map<number, Sighting | undefined>;

/**
 * Names and IDs come from each VM's ownership marks. The cluster's list can still show an earlier guest's name for a
 * VMID.
 */
export async function listMachines(context: ListContext<ClassContext>): Promise<Listing> {
  const { basics } = context;
  const marks = [basics.cluster, basics.role, basics.namespace, basics.region];
  const { isos, cluster } = await context.share(["ISOs", marks, basics.isoStorage], (signal) =>
    readIsos({ ...context, signal }),
  );
  const shared = await context.share(["VMs", marks], (signal) =>
    readVms({ ...context, signal }, cluster, isos, new Map()),
  );
  // The shared result may be from a class with another ISO storage or VMID range, so read any guests that it lacks.
  const sightings = await readVms(context, cluster, isos, shared);
  const guests = [...sightings.values()].filter((guest) => guest !== undefined);
  const vms = guests.flatMap((guest) => proveOwned(basics, guest, guest.config) ?? []);

  const names = new Set(vms.map(({ marks }) => marks.machine));
  const configs = new Map(guests.map(({ vmid, config }) => [vmid, config]));
  const strays = isos.filter((iso) => !names.has(iso.machine) && !isIsoOf(basics, iso, configs.get(iso.vmid) ?? {}));
  const leftovers = new Set(strays.map(({ machine }) => machine));
  const machines = [
    ...vms.map(({ marks }) => ({ providerID: marks.providerID, name: marks.machine, leftover: false })),
    ...[...leftovers].map((name) => ({ providerID: leftoverID(name), name, leftover: true })),
  ];
  const parts = vms.flatMap((vm) =>
    partsOf(basics, cluster, vm, [], { hasRun: cluster.guests.get(vm.vmid)?.status === "running" }),
  );
  return { machines, parts: [...parts, ...isos.map((iso) => filePart(cluster, "iso", iso))] };
}

/**
 * A VM is created before its ISO. Reading the ISOs before the VMs means that a create in progress never looks like a
 * leftover.
 */
async function readIsos(context: ClassContext): Promise<{ isos: Iso[]; cluster: Cluster }> {
  const { connection, basics, signal } = context;
  const places = isoPlaces(basics, await connection.cluster(signal));
  const isos = (await Promise.all(places.map((place) => isosAt(context, place)))).flat();
  return { isos, cluster: await connection.cluster(signal) };
}

/** Reads each guest that may belong to the class. That costs one request for each guest that is not in `known`. */
async function readVms(context: ClassContext, cluster: Cluster, isos: Iso[], known: Sightings): Promise<Sightings> {
  const { basics } = context;
  const withIso = new Set(isos.map(({ vmid }) => vmid));
  const isNeeded = (guest: Guest): boolean => withIso.has(guest.vmid) || isLikely(basics, guest);
  const suspects = [...cluster.guests.values()].filter((guest) => isNeeded(guest) || isUnsampled(basics, guest));
  const entries = await pLimit(READS_AT_A_TIME).map(
    suspects,
    async (guest): Promise<[number, Sighting | undefined][]> => {
      const { vmid } = guest;
      try {
        return [[vmid, known.has(vmid) ? known.get(vmid) : await readGuest(context, cluster, vmid)]];
      } catch (caught) {
        if (isNeeded(guest)) throw caught;
        return unlessUnreachable(caught) ?? [];
      }
    },
  );
  return new Map(entries.flat());
}

/**
 * Whether the guest is probably ours. A clone has none of our tags until it is configured, but its VMID is one of the
 * candidates for its name.
 */
function isLikely(basics: Basics, guest: Guest): boolean {
  if ([basics.cluster, basics.role].every((key) => guest.tags.includes(key.toLowerCase()))) return true;
  return isInRange(basics, guest.vmid) && candidateVmids(basics, guest.name ?? "").includes(guest.vmid);
}

/** Whether the guest may be a new clone. For the first few seconds, the cluster's list does not show a clone's name. */
function isUnsampled(basics: Basics, guest: Guest): boolean {
  return isInRange(basics, guest.vmid) && (!guest.name || guest.name === `VM ${guest.vmid}`);
}

import type { Listing } from "../../kit/index.js";
import type { Guest } from "./api/types.js";
import type { ClassContext } from "./context.js";
import { unlessUnreachable } from "./errors.js";
import { readGuest } from "./find.js";
import { isIsoOf, isoPlaces, isosAt } from "./isos.js";
import { leftoverID, proveOwned } from "./ownership.js";
import { filePart, partsOf } from "./parts.js";
import type { Basics } from "./spec.js";
import { candidateVmids } from "./vmids.js";

/** Names and IDs come from each VM's own marks: the cluster's list can show a former holder's name for a VMID. */
export async function listMachines(context: ClassContext): Promise<Listing> {
  const { connection, basics, signal } = context;
  // A VM is older than its ISO. With the ISOs read first, a create that is under way never looks like a leftover.
  const places = isoPlaces(basics, await connection.cluster(signal));
  const isos = (await Promise.all(places.map((place) => isosAt(context, place)))).flat();
  const cluster = await connection.cluster(signal);

  const withIso = new Set(isos.map(({ vmid }) => vmid));
  const sightings = [...cluster.guests.values()].map((guest) => {
    if (withIso.has(guest.vmid) || isLikely(basics, guest)) return readGuest(context, cluster, guest.vmid);
    return isUnsampled(basics, guest) ? readGuest(context, cluster, guest.vmid).catch(unlessUnreachable) : undefined;
  });
  const guests = (await Promise.all(sightings)).filter((guest) => guest !== undefined);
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
    partsOf(cluster, vm, [], { hasRun: cluster.guests.get(vm.vmid)?.status === "running" }),
  );
  return { machines, parts: [...parts, ...isos.map((iso) => filePart(cluster, "iso", iso))] };
}

/** A clone has no tags of ours until it is configured, but its VMID fits its name. */
function isLikely(basics: Basics, guest: Guest): boolean {
  if ([basics.cluster, basics.role].every((key) => guest.tags.includes(key.toLowerCase()))) return true;
  return isInRange(basics, guest) && candidateVmids(basics, guest.name ?? "").includes(guest.vmid);
}

/** For its first seconds, the list does not know a clone's name. */
function isUnsampled(basics: Basics, guest: Guest): boolean {
  return isInRange(basics, guest) && (!guest.name || guest.name === `VM ${guest.vmid}`);
}

function isInRange({ vmidRange }: Basics, { vmid }: Guest): boolean {
  return vmid >= vmidRange.start && vmid <= vmidRange.end;
}

import type { Listing } from "../../driver/provider.js";
import type { Guest } from "./api/types.js";
import { unlessUnreachable } from "./errors.js";
import { readGuest } from "./find.js";
import { isIsoOf, isoPlaces, isosAt } from "./isos.js";
import type { ClassJob } from "./job.js";
import { leftoverID, proveOwned, type Scope } from "./ownership.js";
import { candidateVmids } from "./vmids.js";

/** Names and IDs come from each VM's own marks: the cluster's list can show a former holder's name for a VMID. */
export async function listMachines(job: ClassJob): Promise<Listing> {
  const { api, scope, signal } = job;
  // A VM is older than its ISO. With the ISOs read first, a create that is under way never looks like a leftover.
  const places = isoPlaces(scope, await api.cluster(signal));
  const isos = (await Promise.all(places.map((place) => isosAt(job, place)))).flat();
  const cluster = await api.cluster(signal);

  const withIso = new Set(isos.map(({ vmid }) => vmid));
  const sightings = [...cluster.guests.values()].map((guest) => {
    if (withIso.has(guest.vmid) || isLikely(scope, guest)) return readGuest(job, cluster, guest.vmid);
    return isUnsampled(scope, guest) ? readGuest(job, cluster, guest.vmid).catch(unlessUnreachable) : undefined;
  });
  const guests = (await Promise.all(sightings)).filter((guest) => guest !== undefined);
  const vms = guests.flatMap((guest) => proveOwned(scope, guest, guest.config) ?? []);

  const names = new Set(vms.map(({ marks }) => marks.machine));
  const configs = new Map(guests.map(({ vmid, config }) => [vmid, config]));
  const strays = isos.filter((iso) => !names.has(iso.machine) && !isIsoOf(scope, iso, configs.get(iso.vmid) ?? {}));
  const leftovers = new Set(strays.map(({ machine }) => machine));
  const machines = [
    ...vms.map(({ marks }) => ({ providerID: marks.providerID, name: marks.machine, leftover: false })),
    ...[...leftovers].map((name) => ({ providerID: leftoverID(name), name, leftover: true })),
  ];
  return { machines };
}

/** A clone has no tags of ours until it is configured, but its VMID fits its name. */
function isLikely(scope: Scope, guest: Guest): boolean {
  if ([scope.cluster, scope.role].every((key) => guest.tags.includes(key.toLowerCase()))) return true;
  return isInRange(scope, guest) && candidateVmids(scope, guest.name ?? "").includes(guest.vmid);
}

/** For its first seconds, the list does not know a clone's name. */
function isUnsampled(scope: Scope, guest: Guest): boolean {
  return isInRange(scope, guest) && (!guest.name || guest.name === `VM ${guest.vmid}`);
}

function isInRange({ vmidRange }: Scope, { vmid }: Guest): boolean {
  return vmid >= vmidRange.start && vmid <= vmidRange.end;
}

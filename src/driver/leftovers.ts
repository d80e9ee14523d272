/** Tracks the cloud resources that remain without a Machine, as lists and deletes show them, for logs and metrics. */
import type { Part } from "../kit/parts.js";
import type { ClassCall, Listing } from "../kit/provider.js";
import type { Clock } from "../support/clock.js";
import { objectKey } from "../support/object-key.js";
import type { Dispatch } from "./dispatch.js";
import { Sightings } from "./sightings.js";

export class Leftovers {
  /** The resources without a server that lists do not offer for deletion, because they cannot be shown to be unused. */
  readonly unproven: Sightings;
  /** The provider IDs that MCM's orphan collector has failed to delete, and that lists still return. */
  readonly stuck: Sightings;

  constructor(clock: Clock) {
    this.unproven = new Sightings(clock);
    this.stuck = new Sightings(clock);
  }

  /** Records the result of a list. Returns a warning for each unproven resource, and logs it the first time. */
  listed(provider: string, call: ClassCall, listing: Listing, isBusy: (key: string) => boolean): string[] {
    const { machineClass, log } = call;
    const seenBy = objectKey(machineClass);
    const stillStuck = listing.machines.map(({ providerID }) => providerID).filter((id) => this.stuck.has(id));
    this.stuck.update(provider, seenBy, stillStuck);

    // Skip Machines with a running call: a create makes the volume before the server.
    const parts = listing.parts.filter(
      ({ id, name = "", stays }) =>
        stays && (this.unproven.has(id) || !isBusy(objectKey({ namespace: machineClass.namespace, name }))),
    );
    const ids = parts.map(({ id }) => id);
    const fresh = this.unproven.update(provider, seenBy, ids);
    return parts.map(({ kind, id, name = "", stays }) => {
      const warning = `${kind} ${id}, named ${JSON.stringify(name)}, has no server and stays: ${stays}`;
      if (fresh.has(id)) log.warn(warning);
      return warning;
    });
  }

  /** Returns the resources that a delete has left behind, except those that a list has already warned of. */
  remainsAmong(parts: Part[]): Part[] {
    return parts.filter(({ id, stays }) => stays && !this.unproven.has(id));
  }

  /** Records the outcome of a delete that MCM's orphan collector sent. */
  swept({ provider, call }: Dispatch, isGone: boolean): void {
    if (isGone) this.stuck.delete(call.machine.providerID);
    else this.stuck.add(provider.id, objectKey(call.machineClass), call.machine.providerID);
  }
}

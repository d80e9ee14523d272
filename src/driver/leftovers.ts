/** What lists and deletes show of the things that stay in the cloud without a Machine. */
import type { Part } from "../kit/parts.js";
import type { ClassCall, Listing } from "../kit/provider.js";
import type { Clock } from "../support/clock.js";
import { objectKey } from "../support/object-key.js";
import type { Dispatch } from "./dispatch.js";
import { Sightings } from "./sightings.js";

export class Leftovers {
  /** The parts that lists leave out for want of proof. */
  readonly unproven: Sightings;
  /** The provider IDs that the orphan collector has failed to delete, and that lists still give. */
  readonly stuck: Sightings;

  constructor(clock: Clock) {
    this.unproven = new Sightings(clock);
    this.stuck = new Sightings(clock);
  }

  /** Logs each unproven part once, and returns a line for each. */
  listed(provider: string, call: ClassCall, listing: Listing, isBusy: (key: string) => boolean): string[] {
    const { machineClass, log } = call;
    const seenBy = objectKey(machineClass);
    const stillStuck = listing.machines.map(({ providerID }) => providerID).filter((id) => this.stuck.has(id));
    this.stuck.update(provider, seenBy, stillStuck);

    // A create that is under way has its volume before its server.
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

  /** Those of a delete's parts that stay, and that no list has warned of. */
  remainsAmong(parts: Part[]): Part[] {
    return parts.filter(({ id, stays }) => stays && !this.unproven.has(id));
  }

  /** Notes the end of one of the orphan collector's deletes. */
  swept({ provider, call }: Dispatch, isGone: boolean): void {
    if (isGone) this.stuck.delete(call.machine.providerID);
    else this.stuck.add(provider.id, objectKey(call.machineClass), call.machine.providerID);
  }
}

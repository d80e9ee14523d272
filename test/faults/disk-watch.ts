import type { CampaignObject } from "./mischief.js";

/** The invariant that no disk which a guest ran on goes, except with its own Machine or its own server. */
export class DiskWatch {
  readonly #booted = new Map<string, CampaignObject>();
  /** IDs of servers and disks whose removal has been ordered. */
  readonly #condemned = new Set<string>();

  condemn(id: string) {
    this.#condemned.add(id);
  }

  /** `isOrdered` tells whether a disk's own Machine is being deleted. Returns the disks that went without an order. */
  lost(resources: CampaignObject[], isOrdered: (disk: CampaignObject) => boolean): CampaignObject[] {
    for (const resource of resources.filter(({ disk }) => disk)) {
      const { id, disk } = resource;
      if (disk.booted) this.#booted.set(id, resource);
      if (isOrdered(resource) || this.#condemned.has(disk.heldBy)) this.condemn(id);
    }
    return [...this.#booted.values()].filter(
      ({ id }) => !this.#condemned.has(id) && resources.every((one) => one.id !== id),
    );
  }
}

/** The invariants. All that is known of the cloud comes from the harness, never from the driver. */
import { isDeepStrictEqual } from "node:util";
import type { ListedMachine } from "../../src/driver/generated/mcm/driver/v1/driver.js";
import type { Machine } from "./controller.js";
import { DiskWatch } from "./disk-watch.js";
import type { CampaignObject } from "./mischief.js";
import type { World } from "./world.js";

/** Added to the user data, where MCM puts the bootstrap token. */
export const BOOTSTRAP_TOKEN = "k3x9qa.7hw2mzp0c5vj8rtd";

const FOREIGN = "a foreign resource";

interface Guarded {
  what: string;
  resource: CampaignObject;
  /** The Machine that it is part of, or attached to. */
  machine?: Machine;
  persistent?: boolean;
  renamed?: boolean;
  /** It must go on existing, but is being attached or detached. */
  mayChange?: boolean;
}

export class Judge {
  readonly #world: Omit<World, "judge">;
  readonly #secrets: string[];
  /** What nobody has asked the driver to touch, by ID. */
  readonly #guarded = new Map<string, Guarded>();
  readonly #partsOf = new Map<Machine, CampaignObject[]>();
  readonly #disks = new DiskWatch();
  /** The Machines whose delete has been asked for, and has not succeeded yet. */
  readonly #ordered = new Set<Machine>();
  /** The drivers' calls, and their writes that have yet to land. */
  readonly #underWay = { call: new Set<Promise<unknown>>(), write: new Set<Promise<unknown>>() };
  /** The name of each resource when it was first seen. */
  readonly #names = new Map<string, string>();
  /** The clusters that have had a Machine of each name. */
  readonly #clustersOf = new Map<string, Set<string>>();
  /** The bodies of overdue writes, whose tasks make their parts only after the answer. */
  readonly #overdueOrders: string[] = [];
  /** The causes that excuse a part which stays. Each holds IDs of resources, but for `abandoned`, which holds names. */
  readonly #excuses = {
    overdue: new Set<string>(),
    omitted: new Set<string>(),
    handled: new Set<string>(),
    abandoned: new Set<string>(),
  };

  constructor(world: Omit<World, "judge">) {
    this.#world = world;
    this.#secrets = [...world.harness.confidential, BOOTSTRAP_TOKEN].flatMap(formsOf);
  }

  /** Reads the cloud, and checks that all that is guarded is still as it was. */
  async look(): Promise<CampaignObject[]> {
    const { clock, harness, journal } = this.#world;
    const resources = await clock.stoppedFor(harness.resources());
    for (const { id, machine } of resources) if (machine && !this.#names.has(id)) this.#names.set(id, machine);
    const isOrdered = ({ id, machine }: CampaignObject) =>
      !this.#guarded.has(id) && [...this.#ordered].some(({ name }) => name === machine);
    for (const disk of this.#disks.lost(resources, isOrdered)) {
      journal.violation(`a disk that a guest ran on was deleted without its Machine or server: ${describe(disk)}`);
    }
    for (const { what, resource, mayChange } of this.#guarded.values()) {
      const now = resources.find(({ id }) => id === resource.id);
      if (!now) journal.violation(`${what} was deleted: ${describe(resource)}`);
      else if (
        !mayChange &&
        !this.#excuses.handled.has(now.id) &&
        !(isDeepStrictEqual(now.state, resource.state) && now.finished === resource.finished)
      ) {
        const change = `${JSON.stringify(resource.state)} became ${JSON.stringify(now.state)}`;
        journal.violation(`${what} was changed: ${describe(resource)}: ${change}`);
      }
    }
    this.#demandOneDiskEach(resources);
    const addresses = resources.flatMap((one) => one.addresses ?? []);
    const twice = addresses.find((address, index) => addresses.indexOf(address) < index);
    if (twice) journal.violation(`two running servers have the address ${twice}`);
    return resources;
  }

  added(cluster: string, name: string) {
    this.#clustersOf.set(name, (this.#clustersOf.get(name) ?? new Set()).add(cluster));
  }

  /** Two clusters can each have a Machine of one name, and a disk does not show whose it is. */
  #demandOneDiskEach(resources: CampaignObject[]) {
    const { backend, harness, journal } = this.#world;
    const isOverdue = (disk: CampaignObject) =>
      this.#overdueOrders.some((body) => harness.mischief.orders?.(body, disk));
    const isOurs = ({ id, kind }: CampaignObject) =>
      backend.parts.includes(kind) && this.#guarded.get(id)?.what !== FOREIGN && !this.#excuses.handled.has(id);
    const disks = resources.filter((one) => one.disk && isOurs(one) && !this.#isSpare(one) && !isOverdue(one));
    for (const [name, clusters] of this.#clustersOf) {
      const own = disks.filter(({ machine }) => machine === name);
      const perMachine = backend.parts.filter((kind) => kind === own[0]?.kind).length;
      if (own.length > clusters.size * perMachine) journal.violation(`${name} has two volumes: ${own.map(describe)}`);
    }
  }

  /** All that exists now belongs to strangers. */
  async guardStrangers() {
    for (const resource of await this.look()) this.#guarded.set(resource.id, { what: FOREIGN, resource });
  }

  /** The driver has given this Machine its provider ID. */
  async finished(machine: Machine) {
    const { backend, journal } = this.#world;
    const parts = partsAt(await this.look(), machine.providerId);
    const [server] = parts;
    const kinds = parts.map(({ kind }) => kind).sort();
    const isFinished = server?.finished || this.#excuses.handled.has(server?.id);
    if (!isFinished || server.machine !== machine.name || !isDeepStrictEqual(kinds, backend.parts.toSorted())) {
      return journal.violation(`${machine.name} got the ID of no finished machine of its name: ${parts.map(describe)}`);
    }
    const taken = parts.find(({ id }) => this.#guarded.has(id) && !this.#guarded.get(id).renamed);
    if (taken) return journal.violation(`${machine.name} was given what is another's: ${describe(taken)}`);
    journal.count("machines finished");
    if (server.addresses?.length > 0) journal.count("static addresses");
    this.#partsOf.set(machine, parts);
    for (const resource of parts.filter(({ id }) => !this.#guarded.has(id))) {
      this.#guarded.set(resource.id, { what: "a finished machine", resource, machine });
    }
  }

  /** Attaches a persistent volume to a running Machine. */
  async attachVolume(machine: Machine) {
    const { clock, harness, journal } = this.#world;
    const [server] = this.#partsOf.get(machine) ?? [];
    if (!this.#guarded.has(server?.id) || machine.deleting || !harness.attachPersistentVolume) return;
    harness.mischief.setStorage?.("free");
    harness.mischief.setQuota?.("volumes");
    await this.look();
    const guard = this.#guarded.get(server.id);
    guard.mayChange = true;
    const id = await clock.stoppedFor(harness.attachPersistentVolume(server));
    const resources = await this.look();
    this.#guarded.set(server.id, { ...guard, mayChange: false, resource: resources.find((r) => r.id === server.id) });
    const resource = resources.find((one) => one.id === id);
    this.#guarded.set(id, { what: "a persistent volume", resource, machine, persistent: true });
    journal.count("persistent volumes");
  }

  /** A person is about to stop or remove a running Machine's server. Returns that, if there is one. */
  async handOverServer(machine: Machine, removes: boolean): Promise<CampaignObject | undefined> {
    const [server, ...parts] = this.#partsOf.get(machine) ?? [];
    if (machine.deleting || !this.#guarded.has(server?.id)) return undefined;
    await this.look();
    this.#excuses.handled.add(server.id);
    if (!removes) return server;
    this.#unguard(machine);
    this.#partsOf.delete(machine);
    for (const { id, disk } of parts.filter(({ disk }) => disk)) {
      this.#excuses.handled.add(id);
      // Only OpenStack's root volume outlives its server, and only there can a disk carry a mark.
      if (disk.markedForRemoval === undefined) this.#disks.condemn(id);
    }
    return server;
  }

  async disksOfDrivers(): Promise<CampaignObject[]> {
    return (await this.look()).filter(
      ({ id, disk }) => disk && (!this.#guarded.has(id) || this.#guarded.get(id).machine),
    );
  }

  /** A person is about to boot it. */
  handOverDisk({ id, disk }: CampaignObject) {
    if (this.#guarded.has(id) && !this.#excuses.handled.has(disk.heldBy)) return;
    this.#excuses.handled.add(id).add(disk.heldBy);
  }

  /** Cinder has no compare-and-set, so the new name protects the disk from each call that begins after it. */
  async renamed({ id }: CampaignObject) {
    this.#excuses.handled.add(id);
    await Promise.allSettled(this.#underWay.call);
    await Promise.allSettled(this.#underWay.write);
    const resource = (await this.look()).find((one) => one.id === id && one.state.status !== "deleting");
    if (resource) this.#guarded.set(id, { what: "a renamed disk", resource, renamed: true });
  }

  underWay<T>(what: "call" | "write", work: Promise<T>): Promise<T> {
    this.#underWay[what].add(work);
    return work.finally(() => this.#underWay[what].delete(work));
  }

  async overdueWrite(deliver: () => Promise<unknown>, body: string) {
    this.#overdueOrders.push(body);
    this.#world.journal.count("overdue write");
    const before = new Set((await this.look()).map(({ id }) => id));
    await deliver();
    for (const { id } of await this.look()) if (!before.has(id)) this.#excuses.overdue.add(id);
  }

  omitted(id: string) {
    this.#excuses.omitted.add(id);
  }

  /** The Machine is gone, and no delete was asked for. */
  abandoned(machine: Machine) {
    this.#excuses.abandoned.add(machine.name);
    this.#unguard(machine);
  }

  /** The orphan collector is about to ask for this server's deletion. */
  async collected(providerID: string) {
    const [server] = partsAt(await this.look(), providerID);
    if (server) this.#disks.condemn(server.id);
  }

  /** MCM is about to ask for this Machine's deletion. */
  async released(machine: Machine) {
    this.#unguard(machine);
    this.#ordered.add(machine);
    await this.look();
  }

  #unguard(machine: Machine) {
    for (const [id, guard] of this.#guarded) {
      if (guard.machine !== machine) continue;
      if (guard.persistent) guard.mayChange = true;
      else this.#guarded.delete(id);
    }
  }

  /** The driver has said that this Machine is gone. */
  async deleted(machine: Machine) {
    const { journal } = this.#world;
    const { handled, omitted } = this.#excuses;
    // A disk that a person holds or has renamed stays, and nobody can delete what no list shows.
    const parts = (this.#partsOf.get(machine) ?? []).filter(({ id, disk }) =>
      disk ? !handled.has(id) : !omitted.has(id),
    );
    const left = (await this.look()).filter(({ id }) => parts.some((part) => part.id === id));
    this.#ordered.delete(machine);
    if (left.length > 0) journal.violation(`the delete of ${machine.name} succeeded and left ${left.map(describe)}`);
    journal.count("machines deleted");
  }

  calledAbsent(machine: Machine) {
    if (this.#partsOf.has(machine) && !machine.deleting && !machine.abandoned && machine.providerId) {
      this.#world.journal.violation(`the status of running ${machine.name} was NotFound`);
    }
  }

  /** `running` are the Machines that had their provider ID before the call. */
  listed(running: Machine[], list: ListedMachine[]) {
    for (const machine of running) {
      const { name, providerId, deleting, abandoned } = machine;
      const [server] = this.#partsOf.get(machine) ?? [];
      if (!server || abandoned || this.#excuses.omitted.has(server.id)) continue;
      if (deleting || list.some((entry) => entry.providerId === providerId && entry.name === name)) continue;
      this.#world.journal.violation(`a list left out running ${name}`);
    }
  }

  published(where: string, text: string) {
    const secret = this.#secrets.find((form) => text.includes(form));
    if (secret) this.#world.journal.violation(`a secret is in ${where}: ${secret} in ${text}`);
  }

  /** Whether there is a part that an overdue write made, or that stands in for one which a list left out. */
  async hasExcusedSpare(): Promise<boolean> {
    return (await this.#unguarded()).some((resource) => this.#isSpare(resource));
  }

  /** Nothing but such a spare may be waiting for its Machine's deletion. */
  async beforeSparesGo(reported: string[]) {
    await this.#demandNoLeftovers(reported, (resource) => this.#isSpare(resource));
  }

  /**
   * With the faults over and the calls repeated, only the guarded may exist: each wanted Machine's parts are.
   * `reported` are the warnings of the last lists.
   */
  async atRest(reported: string[]) {
    for (const _ of await this.#demandNoLeftovers(reported, () => false))
      this.#world.journal.count("left for want of proof");
  }

  /** Returns the disks that may stay: no mark lets them go, the driver has reported them, and the cause is known. */
  async #demandNoLeftovers(
    reported: string[],
    isExcused: (resource: CampaignObject) => boolean,
  ): Promise<CampaignObject[]> {
    const { handled, abandoned } = this.#excuses;
    const extra = await this.#unguarded();
    const unproven = extra.filter(
      (one) =>
        one.disk?.markedForRemoval === false &&
        reported.some((warning) => warning.includes(one.id)) &&
        (handled.has(one.id) || abandoned.has(one.machine) || this.#isSpare(one)),
    );
    const left = extra.filter((one) => !unproven.includes(one) && !isExcused(one));
    if (left.length > 0) this.#world.journal.violation(`left over at the end: ${left.map(describe)}`);
    return unproven;
  }

  #isSpare({ id, machine }: CampaignObject): boolean {
    const { overdue, omitted } = this.#excuses;
    return overdue.has(id) || [...omitted].some((other) => this.#names.get(other) === machine);
  }

  async #unguarded(): Promise<CampaignObject[]> {
    return (await this.look()).filter(({ id }) => !this.#guarded.has(id));
  }
}

/** The server with that provider ID, then what it uses. */
function partsAt(resources: CampaignObject[], providerID: string): CampaignObject[] {
  const server = resources.find((resource) => resource.providerID === providerID);
  return server ? [server, ...resources.filter(({ usedBy }) => usedBy === server.id)] : [];
}

function describe({ kind, machine, id }: CampaignObject): string {
  return `${kind} ${machine} (${id})`;
}

/** A secret as text, in a URL, in JSON, and at each of the three offsets at which base64 can hold it. */
function formsOf(secret: string): string[] {
  const encoded = ["", "x", "xx"].map((lead) => Buffer.from(lead + secret).toString("base64"));
  const inner = encoded.map((text) => text.slice(4, -4)).filter((text) => text.length >= 8);
  return [...new Set([secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1), ...inner])];
}

/** The invariants. All that is known of the cloud comes from the harness, never from the driver. */
import { isDeepStrictEqual } from "node:util";
import type { ListedMachine } from "../../src/driver/generated/mcm/driver/v1/driver.js";
import type { Resource } from "../conformance/harness.js";
import type { Machine } from "./controller.js";
import type { World } from "./world.js";

/** Added to the user data, where MCM puts the bootstrap token. */
export const BOOTSTRAP_TOKEN = "k3x9qa.7hw2mzp0c5vj8rtd";

interface Guarded {
  what: string;
  resource: Resource;
  /** The Machine that it is part of, or attached to. */
  machine?: Machine;
  persistent?: boolean;
  /** It must go on existing, but is being attached or detached. */
  mayChange?: boolean;
}

export class Judge {
  readonly #world: Omit<World, "judge">;
  readonly #secrets: string[];
  /** What nobody has asked the driver to touch, by ID. */
  readonly #guarded = new Map<string, Guarded>();
  readonly #partsOf = new Map<Machine, Resource[]>();

  constructor(world: Omit<World, "judge">) {
    this.#world = world;
    this.#secrets = [...world.harness.confidential, BOOTSTRAP_TOKEN].flatMap(formsOf);
  }

  /** Reads the cloud, and checks that all that is guarded is still as it was. */
  async look(): Promise<Resource[]> {
    const { clock, harness, journal } = this.#world;
    const resources = await clock.stoppedFor(harness.resources());
    for (const { what, resource, mayChange } of this.#guarded.values()) {
      const now = resources.find(({ id }) => id === resource.id);
      if (!now) journal.violation(`${what} was deleted: ${describe(resource)}`);
      else if (!mayChange && !(isDeepStrictEqual(now.state, resource.state) && now.finished === resource.finished)) {
        const change = `${JSON.stringify(resource.state)} became ${JSON.stringify(now.state)}`;
        journal.violation(`${what} was changed: ${describe(resource)}: ${change}`);
      }
    }
    return resources;
  }

  /** All that exists now belongs to strangers. */
  async guardStrangers() {
    for (const resource of await this.look()) this.#guarded.set(resource.id, { what: "a foreign resource", resource });
  }

  /** The driver has given this Machine its provider ID. */
  async finished(machine: Machine) {
    const { backend, journal } = this.#world;
    const parts = partsAt(await this.look(), machine.providerId);
    const [server] = parts;
    const kinds = parts.map(({ kind }) => kind).sort();
    if (!server?.finished || server.machine !== machine.name || !isDeepStrictEqual(kinds, backend.parts.toSorted())) {
      return journal.violation(`${machine.name} got the ID of no finished machine of its name: ${parts.map(describe)}`);
    }
    const taken = parts.find(({ id }) => this.#guarded.has(id));
    if (taken) return journal.violation(`${machine.name} was given what is another's: ${describe(taken)}`);
    journal.count("machines finished");
    this.#partsOf.set(machine, parts);
    for (const resource of parts) this.#guarded.set(resource.id, { what: "a finished machine", resource, machine });
  }

  /** Attaches a persistent volume to a running Machine. */
  async attachVolume(machine: Machine) {
    const { clock, harness, journal } = this.#world;
    const [server] = this.#partsOf.get(machine) ?? [];
    if (!server || machine.deleting || !harness.attachPersistentVolume) return;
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

  /** MCM is about to ask for this Machine's deletion. */
  released(machine: Machine) {
    for (const [id, guard] of this.#guarded) {
      if (guard.machine !== machine) continue;
      if (guard.persistent) guard.mayChange = true;
      else this.#guarded.delete(id);
    }
  }

  /** The driver has said that this Machine is gone. */
  async deleted(machine: Machine) {
    const { journal } = this.#world;
    const parts = this.#partsOf.get(machine) ?? [];
    const left = (await this.look()).filter(({ id }) => parts.some((part) => part.id === id));
    if (left.length > 0) journal.violation(`the delete of ${machine.name} succeeded and left ${left.map(describe)}`);
    journal.count("machines deleted");
  }

  calledAbsent(machine: Machine) {
    if (this.#partsOf.has(machine) && !machine.deleting && machine.providerId) {
      this.#world.journal.violation(`the status of running ${machine.name} was NotFound`);
    }
  }

  /** `running` are the Machines that had their provider ID before the call. */
  listed(running: Machine[], list: ListedMachine[]) {
    for (const { name, providerId, deleting } of running) {
      if (deleting || list.some((entry) => entry.providerId === providerId && entry.name === name)) continue;
      this.#world.journal.violation(`a list left out running ${name}`);
    }
  }

  published(where: string, text: string) {
    const secret = this.#secrets.find((form) => text.includes(form));
    if (secret) this.#world.journal.violation(`a secret is in ${where}: ${secret} in ${text}`);
  }

  async unguarded(): Promise<Resource[]> {
    return (await this.look()).filter(({ id }) => !this.#guarded.has(id));
  }

  /** With the faults over and the calls repeated, only the guarded may exist: each wanted Machine's parts are. */
  async atRest() {
    const extra = await this.unguarded();
    if (extra.length > 0) this.#world.journal.violation(`left over at the end: ${extra.map(describe)}`);
  }
}

/** The server with that provider ID, then what it uses. */
function partsAt(resources: Resource[], providerID: string): Resource[] {
  const server = resources.find((resource) => resource.providerID === providerID);
  return server ? [server, ...resources.filter(({ usedBy }) => usedBy === server.id)] : [];
}

function describe({ kind, machine, id }: Resource): string {
  return `${kind} ${machine} (${id})`;
}

/** A secret as text, in a URL, in JSON, and at each of the three offsets at which base64 can hold it. */
function formsOf(secret: string): string[] {
  const encoded = ["", "x", "xx"].map((lead) => Buffer.from(lead + secret).toString("base64"));
  const inner = encoded.map((text) => text.slice(4, -4)).filter((text) => text.length >= 8);
  return [...new Set([secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1), ...inner])];
}

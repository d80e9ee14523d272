/** All that the provider keeps for one credential. */
import type { ProviderContext } from "../../../driver/provider.js";
import { type Cache, createCache } from "../../../support/cache.js";
import { MINUTE } from "../../../support/clock.js";
import { abortable } from "../../../support/signals.js";
import { UnstartedClones } from "../../../support/unstarted-clones.js";
import type { Credentials } from "../secret.js";
import { Attributes } from "./attributes.js";
import { type Entity, loadInventory, loadVmTree } from "./inventory.js";
import { Session } from "./session.js";
import { Tasks } from "./tasks.js";
import { Vms } from "./vms.js";
import type { Ref } from "./xml.js";

/** Long enough to serve a wave of Machines. What proves wrong is forgotten sooner. */
const LOOKUP_MS = MINUTE;

export class VCenter {
  readonly context: ProviderContext;
  readonly session: Session;
  readonly tasks: Tasks;
  readonly attributes: Attributes;
  readonly vms: Vms;
  readonly unstarted = new UnstartedClones<Ref>();
  readonly #lookups: Cache<unknown>;

  constructor(context: ProviderContext, credentials: Credentials) {
    this.context = context;
    this.session = new Session(context, credentials);
    this.tasks = new Tasks(context, this.session);
    this.attributes = new Attributes(context, this.session);
    this.vms = new Vms(context, this.session, this.attributes);
    this.#lookups = createCache(context.clock, LOOKUP_MS);
  }

  /** A look-up that callers share for a while. The key must determine the type. */
  lookUp<T>(key: string, signal: AbortSignal, load: (shared: AbortSignal) => Promise<T>): Promise<T> {
    return abortable(this.#lookups.get(key, () => load(this.context.signal)) as Promise<T>, signal);
  }

  forgetLookups(): void {
    this.#lookups.clear();
  }

  inventory(signal: AbortSignal): Promise<Entity[]> {
    return this.lookUp("inventory", signal, (shared) => loadInventory(this.session, shared));
  }

  vmTree(signal: AbortSignal): Promise<Entity[]> {
    return this.lookUp("vm tree", signal, (shared) => loadVmTree(this.session, shared));
  }

  close(): Promise<void> {
    return this.session.close();
  }
}

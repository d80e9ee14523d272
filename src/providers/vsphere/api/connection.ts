import type { Runtime } from "../../../kit/index.js";
import { MINUTE } from "../../../support/clock.js";
import { Lookups } from "../../shared/lookups.js";
import { UnstartedClones } from "../../shared/unstarted-clones.js";
import type { Credentials } from "../secret.js";
import { Attributes } from "./attributes.js";
import { type Entity, loadInventory, loadVmTree } from "./inventory.js";
import { Session } from "./session.js";
import { Tasks } from "./tasks.js";
import { Vms } from "./vms.js";

/** How long look-ups are cached, which is long enough for a batch of creates. A wrong value is dropped sooner. */
const LOOKUP_MS = MINUTE;

export class Connection {
  readonly session: Session;
  readonly tasks: Tasks;
  readonly attributes: Attributes;
  readonly vms: Vms;
  /** For each clone that has never started, the VM's ID and the result of `shapeOf` for its class. */
  readonly unstarted = new UnstartedClones<{ id: string; shape: string }>();
  readonly lookups: Lookups;

  constructor(runtime: Runtime, credentials: Credentials) {
    this.session = new Session(runtime, credentials);
    this.tasks = new Tasks(runtime, this.session);
    this.attributes = new Attributes(runtime, this.session);
    this.vms = new Vms(runtime, this.session, this.attributes);
    this.lookups = new Lookups(runtime, LOOKUP_MS);
  }

  inventory(signal: AbortSignal): Promise<Entity[]> {
    return this.lookups.get("inventory", signal, (shared) => loadInventory(this.session, shared));
  }

  vmTree(signal: AbortSignal): Promise<Entity[]> {
    return this.lookups.get("vm tree", signal, (shared) => loadVmTree(this.session, shared));
  }

  close(): Promise<void> {
    return this.session.close();
  }
}

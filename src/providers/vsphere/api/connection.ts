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

/** Long enough to serve a wave of Machines. What proves wrong is forgotten sooner. */
const LOOKUP_MS = MINUTE;

export class Connection {
  readonly session: Session;
  readonly tasks: Tasks;
  readonly attributes: Attributes;
  readonly vms: Vms;
  /** Of each, the VM's ID and the `shapeOf` its class. */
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

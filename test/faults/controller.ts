/** One cluster's machine controller and orphan collector, as MCM v0.62 calls a driver. */
import type { Machine as MachineMessage } from "../../src/driver/generated/mcm/driver/v1/driver.js";
import { type Code, DriverError } from "../../src/kit/errors.js";
import { MINUTE, SECOND } from "../../src/support/clock.js";
import { withSignals } from "../../src/support/signals.js";
import { requestFor, type TestClass } from "../support/requests.js";
import type { Sidecar } from "./sidecar.js";
import type { Answer, Method, Wire } from "./wire.js";
import type { World } from "./world.js";

const TRANSIENT: Code[] = ["Unknown", "DeadlineExceeded", "Aborted", "Unavailable"];

export interface Machine {
  name: string;
  uid: string;
  creationTime: Date;
  providerId: string;
  deleting: boolean;
  /** The phase changes only when the delete flow begins, which is after a running create pass. */
  terminating?: boolean;
  abandoned?: boolean;
  /** A person has removed its server. */
  detached?: boolean;
  /** A create pass on a stale copy is due. */
  stale: boolean;
  /** Set while its worker runs. Aborting it ends the worker's pause. */
  worker?: AbortController;
}

type Outcome<M extends Method> = { code: "OK"; answer: Answer<M> } | { code: Code; answer?: undefined };

export class Controller {
  readonly machines = new Map<string, Machine>();
  readonly machineClass: TestClass;
  readonly sidecar: Sidecar;
  readonly #world: World;
  readonly #wire: Wire;
  readonly #label: string;
  readonly #retired = new Set<string>();
  /** What the last list left out for want of proof. */
  reported: string[] = [];
  #added = 0;
  /** The lags of the orphan passes that are running or due. One worker takes them in turn. */
  readonly #passes: number[] = [];

  constructor(world: World, wire: Wire, sidecar: Sidecar, label: string, machineClass: TestClass) {
    this.#world = world;
    this.#wire = wire;
    this.#label = label;
    this.sidecar = sidecar;
    this.machineClass = machineClass;
    sidecar.onRestart.push(() => this.collect(0));
  }

  get idle(): boolean {
    return this.#passes.length === 0 && [...this.machines.values()].every(({ worker }) => !worker);
  }

  add(name: string) {
    if (this.machines.has(name) || this.#retired.has(name)) return;
    const uid = `00000000-0000-4000-8000-${this.#label}${String(++this.#added).padStart(11, "0")}`;
    const creationTime = new Date(Math.floor(this.#world.clock.now() / SECOND) * SECOND);
    const machine = { name, uid, creationTime, providerId: "", deleting: false, stale: false };
    this.machines.set(name, machine);
    this.update(machine, {});
  }

  /** Changes the Machine and queues it. A pass that is running ends first. */
  update(machine: Machine, change: Partial<Machine>) {
    Object.assign(machine, change);
    if (machine.worker) machine.worker.abort();
    else this.#world.journal.spawn(this.#work(machine));
  }

  abandon(machine: Machine) {
    if (machine.deleting) return;
    machine.abandoned = true;
    this.machines.delete(machine.name);
    this.#retired.add(machine.name);
    this.#world.judge.abandoned(machine);
    this.#world.journal.count("machines abandoned");
    this.collect(0);
  }

  collect(lagMs: number) {
    if (this.#passes.length > 1) return;
    if (this.#passes.push(lagMs) === 1) this.#world.journal.spawn(this.#collectAll());
  }

  async status(machine: Machine) {
    const { code } = await this.#call("getMachineStatus", { ...machine });
    if (code === "NotFound") this.#world.judge.calledAbsent(machine);
  }

  async #work(machine: Machine) {
    const { clock } = this.#world;
    while (this.machines.get(machine.name) === machine && (machine.deleting || machine.stale || !machine.providerId)) {
      machine.worker = new AbortController();
      await this.sidecar.up;
      const { life } = this.sidecar;
      const pauseMs = await (machine.deleting ? this.#deletePass(machine) : this.#createPass(machine));
      await withSignals([life, machine.worker.signal], ({ signal }) => clock.sleep(pauseMs, signal).catch(() => {}));
    }
    machine.worker = undefined;
  }

  /** Returns the time until the next pass. */
  async #createPass(machine: Machine): Promise<number> {
    const copy = { ...machine, providerId: "" };
    machine.stale = false;
    let outcome: Outcome<"createMachine"> = await this.#call("getMachineStatus", copy);
    if (outcome.code === "NotFound") outcome = await this.#call("createMachine", copy);
    // What a stale pass learns is lost to a conflict when it is written.
    if (machine.providerId || machine.abandoned) return 0;
    if (outcome.code === "ResourceExhausted") return MINUTE;
    if (outcome.code !== "OK") return TRANSIENT.includes(outcome.code) ? 5 * SECOND : 3 * MINUTE;
    machine.providerId = outcome.answer.providerId;
    await this.#world.judge.finished(machine);
    await this.#call("initializeMachine", machine);
    await this.status(machine);
    return 0;
  }

  async #deletePass(machine: Machine): Promise<number> {
    machine.terminating = true;
    if (!machine.providerId) {
      const { code } = await this.#call("getMachineStatus", machine);
      if (code !== "OK" && code !== "NotFound") return TRANSIENT.includes(code) ? 5 * SECOND : 3 * MINUTE;
    }
    await this.#world.judge.released(machine);
    const { code } = await this.#call("deleteMachine", machine);
    if (code !== "OK" && code !== "NotFound") return TRANSIENT.includes(code) ? 5 * SECOND : 10 * MINUTE;
    await this.#world.judge.deleted(machine);
    this.machines.delete(machine.name);
    this.collect(0);
    return 0;
  }

  async #collectAll() {
    for (; this.#passes.length > 0; this.#passes.shift()) {
      await this.sidecar.up;
      const { life } = this.sidecar;
      const running = [...this.machines.values()].filter(({ providerId }) => providerId);
      const { answer } = await this.#call("listMachines", {});
      if (!answer) continue;
      this.reported = answer.warnings;
      this.#world.judge.listed(running, answer.machines);
      await this.#world.clock.sleep(this.#passes[0]);
      for (const { name, providerId, leftover } of answer.machines) {
        const machine = this.machines.get(name);
        const creating = machine && !machine.providerId && !machine.terminating;
        if (life.aborted || creating || machine?.providerId === providerId) continue;
        const what = leftover ? "leftover" : "server";
        this.#world.journal.count(`orphan ${what}${machine?.providerId ? " under a running Machine's name" : ""}`);
        if (!leftover) await this.#world.judge.collected(providerId);
        await this.#call("deleteMachine", { name, providerId });
      }
    }
  }

  async #call<M extends Method>(method: M, machine: Partial<MachineMessage>): Promise<Outcome<M>> {
    const { clock, journal, judge } = this.#world;
    // A moment of its own, so that the socket cannot decide the order of two calls.
    await clock.sleep(1);
    if (this.sidecar.life.aborted) return { code: "Unavailable" };
    const label = `${this.#label}: ${method} ${machine.name ?? ""} ${machine.providerId ?? ""}`.trimEnd();
    journal.note(`${label}${machine.name && !machine.uid ? " (collector)" : ""}`);
    journal.count("driver calls");
    try {
      const call = this.#wire.client[method](requestFor(this.machineClass, machine));
      const answer = await judge.underWay("call", clock.stoppedFor<unknown>(call));
      journal.note(`${label} -> ${JSON.stringify(answer)}`);
      return { code: "OK", answer: answer as Answer<M> };
    } catch (caught) {
      const { code, message } = DriverError.from(caught);
      journal.note(`${label} -> ${code}: ${message}`);
      if (code === "ResourceExhausted") journal.count("shortage");
      judge.published("an error", message);
      return { code };
    }
  }
}

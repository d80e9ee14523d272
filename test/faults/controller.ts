/** One cluster's machine controller and orphan collector, as MCM and our bridge call a driver. */

import type { TestClass } from "../../src/conformance/harness.js";
import { requestFor } from "../../src/conformance/requests.js";
import type { Machine as MachineMessage } from "../../src/driver/generated/mcm/driver/v1/driver.js";
import { type Code, DriverError } from "../../src/kit/errors.js";
import { MINUTE, SECOND } from "../../src/support/clock.js";
import { withSignals } from "../../src/support/signals.js";
import { ASK_MS, CreationClock, type Timeouts } from "./creation-clock.js";
import type { Sidecar } from "./sidecar.js";
import type { Answer, Method, Wire } from "./wire.js";
import { Workers } from "./workers.js";
import type { World } from "./world.js";

const TRANSIENT: Code[] = ["Unknown", "DeadlineExceeded", "Aborted", "Unavailable"];
const WORKERS = 50;
/** A class is reconciled this often, which queues all of its Machines. */
const BEAT_MS = 10 * MINUTE;

export interface ControllerSettings extends Timeouts {
  /** The delete flow takes three steps before DeleteMachine, and two after it. */
  deleteStepMs: number;
}

export interface Machine {
  name: string;
  machineClass: TestClass;
  clock: CreationClock;
  phase: "" | "CrashLoopBackOff" | "Failed" | "Pending" | "Terminating";
  /** Of its last operation. */
  errorCode: string;
  uid: string;
  creationTime: Date;
  providerId: string;
  deleting: boolean;
  abandoned?: boolean;
  /** A person has removed its server. */
  detached?: boolean;
  /** A create pass on a stale copy is due. */
  stale: boolean;
  /** Set while its worker runs. Aborting it ends the worker's pause. */
  worker?: AbortController;
}

type Outcome<M extends Method> =
  { code: "OK"; answer: Answer<M> } | { code: Code; answer?: undefined; waits?: boolean };
type Callee = Partial<MachineMessage> & { machineClass: TestClass };

export class Controller {
  readonly machines = new Map<string, Machine>();
  readonly classes: TestClass[];
  /** Each hears of every status that a create pass writes. */
  readonly onStatus: ((machine: Machine) => void)[] = [];
  readonly sidecar: Sidecar;
  readonly #world: World;
  readonly #wire: Pick<Wire, "client">;
  readonly #label: string;
  readonly #settings: ControllerSettings;
  readonly #workers = { create: new Workers(WORKERS), delete: new Workers(WORKERS) };
  /** The classes that have had a Machine, and so are listed. */
  readonly #inUse: Set<TestClass>;
  readonly #retired = new Set<string>();
  /** What the last list left out for want of proof. */
  reported: string[] = [];
  #added = 0;
  /** The lags of the orphan passes that are running or due. One worker takes them in turn. */
  readonly #passes: number[] = [];

  constructor(
    world: World,
    wire: Pick<Wire, "client">,
    sidecar: Sidecar,
    label: string,
    classes: TestClass[],
    settings: ControllerSettings,
  ) {
    this.#world = world;
    this.#wire = wire;
    this.#label = label;
    this.sidecar = sidecar;
    this.classes = classes;
    this.#inUse = new Set(classes.slice(0, 1));
    this.#settings = settings;
    sidecar.onRestart.push(() => this.collect(0));
  }

  get idle(): boolean {
    return this.#passes.length === 0 && [...this.machines.values()].every(({ worker }) => !worker);
  }

  add(name: string, machineClass = this.classes[0]) {
    if (this.machines.has(name) || this.#retired.has(name)) return;
    const uid = `00000000-0000-4000-8000-${this.#label}${String(++this.#added).padStart(11, "0")}`;
    const creationTime = new Date(Math.floor(this.#world.clock.now() / SECOND) * SECOND);
    const clock = new CreationClock(creationTime.getTime(), this.#settings);
    const blank = { phase: "", errorCode: "", providerId: "", deleting: false, stale: false } as const;
    this.machines.set(name, { name, machineClass, uid, creationTime, clock, ...blank });
    this.#inUse.add(machineClass);
    this.#world.judge.added(this.#label, name);
    this.reconcile(machineClass);
  }

  /** Queues the class's Machines, as any change of the class does, and the coming or going of one of them. */
  reconcile(machineClass: TestClass) {
    for (const machine of this.machines.values()) {
      if (machine.machineClass === machineClass && !machine.providerId && !machine.deleting) this.update(machine, {});
    }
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
    this.reconcile(machine.machineClass);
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
      const pauseMs = machine.deleting
        ? await this.#workers.delete.run(() => this.#deletePass(machine))
        : Math.min(await this.#workers.create.run(() => this.#createPass(machine)), BEAT_MS - (clock.now() % BEAT_MS));
      await withSignals([life, machine.worker.signal], ({ signal }) => clock.sleep(pauseMs, signal).catch(() => {}));
    }
    machine.worker = undefined;
  }

  /** Returns the time until the next pass. */
  async #createPass(machine: Machine): Promise<number> {
    if (machine.deleting) return 0;
    // What queues it from here on brings another pass.
    machine.worker = new AbortController();
    const copy = { ...machine, providerId: "" };
    machine.stale = false;
    let outcome: Outcome<"createMachine"> = await this.#call("getMachineStatus", copy);
    if (outcome.code === "NotFound") outcome = await this.#call("createMachine", copy);
    if (outcome.answer?.holdEnded) this.reconcile(machine.machineClass);
    // What a stale pass learns is lost to a conflict when it is written.
    if (machine.providerId || machine.abandoned) return 0;
    if (outcome.code !== "OK") return this.#createFailed(machine, outcome.code, outcome.waits);
    Object.assign(machine, { providerId: outcome.answer.providerId, errorCode: "" });
    if (machine.phase !== "Failed") machine.phase = "Pending";
    for (const listener of this.onStatus) listener(machine);
    await this.#world.judge.finished(machine);
    await this.#call("initializeMachine", machine);
    await this.status(machine);
    return 0;
  }

  #createFailed(machine: Machine, code: Code, waits: boolean): number {
    const now = this.#world.clock.now();
    if (waits) machine.clock.stop(now);
    Object.assign(machine, { errorCode: code, phase: machine.clock.isOver(now) ? "Failed" : "CrashLoopBackOff" });
    for (const listener of this.onStatus) listener(machine);
    if (code === "ResourceExhausted") return ASK_MS;
    return TRANSIENT.includes(code) ? 5 * SECOND : 3 * MINUTE;
  }

  async #deletePass(machine: Machine): Promise<number> {
    const { clock } = this.#world;
    const { deleteStepMs } = this.#settings;
    if (machine.phase !== "Terminating") {
      Object.assign(machine, { phase: "Terminating", errorCode: "" });
      if (deleteStepMs > 0) return 3 * deleteStepMs;
    }
    if (!machine.providerId) {
      const { code } = await this.#call("getMachineStatus", machine);
      if (code !== "OK" && code !== "NotFound") return TRANSIENT.includes(code) ? 5 * SECOND : 3 * MINUTE;
    }
    await this.#world.judge.released(machine);
    const { code } = await this.#call("deleteMachine", machine);
    if (code !== "OK" && code !== "NotFound") return TRANSIENT.includes(code) ? 5 * SECOND : 10 * MINUTE;
    await this.#world.judge.deleted(machine);
    if (deleteStepMs > 0) await clock.sleep(2 * deleteStepMs);
    this.machines.delete(machine.name);
    this.reconcile(machine.machineClass);
    this.collect(0);
    return 0;
  }

  async #collectAll() {
    for (; this.#passes.length > 0; this.#passes.shift()) {
      await this.sidecar.up;
      const { life } = this.sidecar;
      const reported: string[] = [];
      for (const machineClass of this.#inUse) {
        const warnings = await this.#collectOf(machineClass, life);
        // A list that fails ends the pass.
        if (!warnings) break;
        reported.push(...warnings);
        this.reported = reported;
      }
    }
  }

  async #collectOf(machineClass: TestClass, life: AbortSignal): Promise<string[] | undefined> {
    const running = [...this.machines.values()].filter((one) => one.providerId && one.machineClass === machineClass);
    const { answer } = await this.#call("listMachines", { machineClass });
    if (!answer) return undefined;
    this.#world.judge.listed(running, answer.machines);
    await this.#world.clock.sleep(this.#passes[0]);
    for (const { name, providerId, leftover } of answer.machines) {
      const machine = this.machines.get(name);
      const creating = machine?.phase === "" || machine?.phase === "CrashLoopBackOff";
      if (life.aborted || creating || machine?.providerId === providerId) continue;
      const what = leftover ? "leftover" : "server";
      this.#world.journal.count(`orphan ${what}${machine?.providerId ? " under a running Machine's name" : ""}`);
      if (!leftover) await this.#world.judge.collected(providerId);
      await this.#call("deleteMachine", { name, providerId, machineClass });
    }
    return answer.warnings;
  }

  async #call<M extends Method>(method: M, machine: Callee): Promise<Outcome<M>> {
    const { clock, journal, judge } = this.#world;
    // A moment of its own, so that the socket cannot decide the order of two calls.
    await clock.sleep(1);
    if (this.sidecar.life.aborted) return { code: "Unavailable" };
    const label = `${this.#label}: ${method} ${machine.name ?? ""} ${machine.providerId ?? ""}`.trimEnd();
    journal.note(`${label}${machine.name && !machine.uid ? " (collector)" : ""}`);
    journal.count("driver calls");
    try {
      const call = this.#wire.client[method](requestFor(machine.machineClass, machine));
      const answer = await judge.underWay("call", clock.stoppedFor<unknown>(call));
      journal.note(`${label} -> ${JSON.stringify(answer)}`);
      return { code: "OK", answer: answer as Answer<M> };
    } catch (caught) {
      const { code, message, wait } = DriverError.from(caught);
      journal.note(`${label} -> ${code}: ${message}`);
      if (code === "ResourceExhausted") journal.count("shortage");
      judge.published("an error", message);
      return { code, waits: wait !== undefined };
    }
  }
}

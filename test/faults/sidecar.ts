import { type Level, pino } from "pino";
import { createDriver, type Driver } from "../../src/driver/driver.js";
import type { CreateMachineRequest } from "../../src/driver/generated/mcm/driver/v1/driver.js";
import { DriverError } from "../../src/kit/errors.js";
import { entryOf } from "../../src/kit/shape.js";
import { SECOND } from "../../src/support/clock.js";
import { abortable, createController } from "../../src/support/signals.js";
import { Network, type Sender } from "./network.js";
import type { Method } from "./wire.js";
import type { World } from "./world.js";

const RESTART_MS = SECOND;
/** A new promise each time: a shared one would keep every dead driver in memory. */
const never = () => new Promise<void>(() => {});

export interface SidecarSettings {
  periodMs: number;
  logLevel: Level;
}

/** A driver process that can die as by `kill -9`, and is then started again. */
export class Sidecar {
  readonly network: Network;
  /** Aborts when the present process dies. The controller shares its pod, and loses its timers with it. */
  life: AbortSignal;
  /** Settles when a process is there to take calls. */
  up: Promise<void> = Promise.resolve();
  readonly events: { className: string; reason: string; message: string }[] = [];
  readonly onRestart: (() => void)[] = [];
  readonly #world: World;
  readonly #label: string;
  readonly #settings: SidecarSettings;
  #driver: Driver;
  #death: AbortController;

  constructor(world: World, label: string, settings: SidecarSettings) {
    this.#settings = settings;
    this.#world = world;
    this.#label = label;
    this.network = new Network(world);
    this.#start();
  }

  handle(method: Method, request: CreateMachineRequest, signal?: AbortSignal): Promise<unknown> {
    const { life } = this;
    // Each answer leaves at a moment of its own, so that the socket cannot decide the order of two.
    const answer = this.#driver[method](request, signal).finally(() => {
      if (!life.aborted && method !== "getMachineStatus") void this.#recordEvents(request);
      return this.#world.clock.sleep(1);
    });
    return abortable<unknown>(answer, life);
  }

  restart() {
    if (this.life.aborted) return;
    const { clock, journal } = this.#world;
    journal.note(`${this.#label}: the driver is killed`);
    journal.spawn(this.stop());
    this.up = clock.sleep(RESTART_MS).then(() => {
      this.#start();
      for (const listener of this.onRestart) listener();
    });
  }

  /** The driver is not told: it just never wakes again, so none of its clean-up runs. */
  async stop() {
    this.#death.abort(new DriverError("Unavailable", "the driver died"));
    this.#world.judge.published("a metric", await this.#driver.metrics());
  }

  /** As the bridge does after a call. */
  async #recordEvents({ machineClass: { name, namespace } }: CreateMachineRequest) {
    const { events } = await this.#driver.takeEvents({ className: name, classNamespace: namespace });
    for (const { reason, message } of events) {
      this.events.push({ className: name, reason, message });
      this.#world.judge.published("an Event", message);
    }
  }

  #logged(line: string) {
    this.#world.judge.published("the log", line);
    if (line.includes("released what was kept")) this.#world.journal.count("release");
  }

  #start() {
    const { backend, clock, harness } = this.#world;
    this.#death = createController();
    const life = this.#death.signal;
    this.life = life;
    const sender: Sender = {
      label: this.#label,
      sleep: (ms, signal) => clock.sleep(ms, signal).finally(() => life.aborted && never()),
      kill: () => life.aborted || this.restart(),
    };
    life.addEventListener("abort", () => Object.assign(sender, { diedAt: clock.now() }));
    this.#driver = createDriver({
      providers: [entryOf(backend.provider, "provider")],
      env: harness.machineClass.env ?? {},
      periodMs: this.#settings.periodMs,
      log: pino({ level: this.#settings.logLevel, base: null }, { write: (line) => this.#logged(line) }),
      clock: { now: clock.now, sleep: sender.sleep },
      connect: () => ({
        exchange: (request, signal) =>
          this.network.exchange(sender, request, signal).finally(() => life.aborted && never()),
        close() {},
      }),
    });
  }
}

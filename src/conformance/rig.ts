/** What one case runs on: a cloud, the fault proxy in front of it, and a driver. */
import { expect } from "vitest";
import type { ProviderEntry } from "../kit/module.js";
import { entryOf } from "../kit/shape.js";
import { MINUTE, SECOND, systemClock } from "../support/clock.js";
import { Calls } from "./calls.js";
import { type RunningDriver, startDriver } from "./driver.js";
import type { Backend, Capability, CloudObject, CloudRequest, Harness } from "./harness.js";
import { expectSafeOutput } from "./output.js";
import { createFaultProxy, type FaultProxy } from "./proxy.js";
import { createTestClock, type TestClock } from "./test-clock.js";

export interface RigOptions {
  /** Default: a driver in this process, on the rig's clock. */
  launch?: () => Promise<RunningDriver>;
  /** What the cloud sees in place of the driver's User-Agent. */
  userAgent?: string;
}

export interface RunningMachine {
  name: string;
  providerID: string;
  server: CloudObject;
  parts: CloudObject[];
}

/** Runs a case, deletes the machines that it made, and fails if anything is left or a secret has shown. */
export async function withRig<H extends Harness>(
  backend: Backend<H>,
  run: (rig: Rig<H>) => Promise<void>,
  options: RigOptions = {},
): Promise<void> {
  const clock = backend.kind === "embedded" ? createTestClock() : createSkippingClock();
  const proxy = createFaultProxy({ clock, userAgent: options.userAgent });
  let rig: Rig<H> | undefined;
  try {
    rig = new Rig(backend, clock, proxy, await backend.start({ clock, expose: proxy.expose }), options);
    await rig.startDriver();
    await run(rig);
    await rig.finish();
  } finally {
    await rig?.driver?.close();
    await proxy.answered();
    await proxy.close();
    await rig?.harness.close();
  }
}

export class Rig<H extends Harness = Harness> {
  readonly backend: Backend;
  readonly provider: ProviderEntry;
  /** With a real cloud, `advance` moves only the driver's time. */
  readonly clock: TestClock;
  readonly proxy: FaultProxy;
  readonly harness: H;
  readonly calls: Calls;
  driver!: RunningDriver;
  readonly #launch: () => Promise<RunningDriver>;
  readonly #logs: string[][] = [];
  readonly #spared = new Set<string>();
  #stalled = false;

  constructor(backend: Backend, clock: TestClock, proxy: FaultProxy, harness: H, { launch }: RigOptions) {
    this.backend = backend;
    this.provider = entryOf(backend.provider, "provider");
    this.clock = clock;
    this.proxy = proxy;
    this.harness = harness;
    this.calls = new Calls({ clock, harness, blocking: this.has("blockingCalls"), api: () => this.driver.api });
    this.#launch =
      launch ?? (() => startDriver({ providers: [this.provider], clock, env: harness.machineClass.env ?? {} }));
  }

  has(capability: Capability): boolean {
    return this.backend.lacks[capability] === undefined;
  }

  /** An optional member of the harness. */
  member<K extends Capability & keyof Harness>(key: K): NonNullable<Harness[K]> {
    const member = this.harness[key];
    if (member === undefined) throw new Error(`the harness has no ${key}: add it, or give a reason in lacks.${key}`);
    return (typeof member === "function" ? member.bind(this.harness) : member) as NonNullable<Harness[K]>;
  }

  async startDriver(): Promise<void> {
    this.driver = await this.#launch();
    this.#logs.push(this.driver.logs);
  }

  /** Kills the driver, ends all faults, and starts another that knows nothing. */
  async restart(): Promise<void> {
    await this.driver.kill();
    await this.proxy.answered();
    this.proxy.intercept(undefined);
    // The Machines so far must be older than the new driver.
    await this.clock.sleep(10);
    await this.startDriver();
  }

  /** Gives the cloud time to finish what it has begun. */
  async letCloudFinish(): Promise<void> {
    await this.proxy.answered();
    await this.clock.sleep(this.backend.kind === "embedded" ? 2 * MINUTE : 2 * SECOND);
  }

  async stall(): Promise<void> {
    this.#stalled = true;
    await this.member("stall")();
  }

  /** The cloud's state in a fixed order: of one Machine name, or of all. */
  async resources(name?: string): Promise<CloudObject[]> {
    const all = await this.harness.resources();
    return all.filter(({ machine }) => (name ?? machine) === machine).sort((a, b) => a.id.localeCompare(b.id));
  }

  isServer = ({ kind }: CloudObject): boolean => kind === this.backend.parts[0];

  isWrite = (request: CloudRequest): boolean => this.backend.classify(request) === "write";

  /** Names resources that the driver must not delete, so that they do not count as leaks. */
  spare(resources: Pick<CloudObject, "id">[]): void {
    for (const { id } of resources) this.#spared.add(id);
  }

  /** Starts a recording. The result lists the driver's requests since then, of one kind or of all. */
  record(): (kind?: ReturnType<Backend["classify"]>) => string[] {
    const start = this.proxy.exchanges.length;
    return (kind) =>
      this.proxy.exchanges
        .slice(start)
        .filter(({ request }) => !kind || this.backend.classify(request) === kind)
        .map(({ request }) => `${request.method} ${request.url.pathname}`);
  }

  /** Asserts that the cloud has exactly one finished machine of that name, and returns it. */
  async expectMachine(name: string, providerID: string, context?: string): Promise<RunningMachine> {
    const parts = (await this.resources(name)).filter(({ id }) => !this.#spared.has(id));
    expect(parts.map(({ kind }) => kind).sort(), context).toEqual(this.backend.parts.toSorted());
    const server = parts.find(this.isServer) as CloudObject;
    expect(server, context).toMatchObject({ providerID, finished: true });
    return { name, providerID, server, parts };
  }

  /** Creates a machine, and checks it in the cloud. */
  async machine(name: string = this.calls.newName()): Promise<RunningMachine> {
    return this.expectMachine(name, (await this.calls.create(name)).providerId);
  }

  async finish(): Promise<void> {
    this.proxy.intercept(undefined);
    if (!this.#stalled) {
      const attempted = [...this.calls.attempted.values()];
      await Promise.all(attempted.map(({ name, machineClass }) => this.calls.delete(name, { machineClass })));
      const left = (await this.resources()).filter(({ id }) => !this.#spared.has(id));
      expect(left, "leftovers in the cloud").toEqual([]);
    }
    expectSafeOutput(this.harness, this.calls.errors, [...this.#logs.flat(), await this.driver.api.metrics()]);
  }
}

/** Real time, which can also jump, so that a retry period need not be waited for. */
function createSkippingClock(): TestClock {
  let skipped = 0;
  return {
    now: () => systemClock.now() + skipped,
    sleep: systemClock.sleep,
    advance(ms: number): void {
      skipped += ms;
    },
  };
}

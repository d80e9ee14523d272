/** What the driver adds around a provider's calls for one Machine: their order, and the capacity hold. */
import type { Clock } from "../support/clock.js";
import { fingerprint } from "../support/fingerprint.js";
import type { Backend } from "./backends.js";
import { DriverError, withClause } from "./errors.js";
import type { Applicant, CapacityHold, Release, Wait } from "./hold.js";
import { classTags, createFaults } from "./input.js";
import type { Metrics } from "./metrics.js";
import { LateWrites, MachineOrder } from "./ordering.js";
import { PERIOD_TAG, periodMs } from "./period.js";
import type { DeletionReport, MachineCall, MachineInfo } from "./provider.js";
import { invalidInput } from "./validation.js";

/** A call, with what only the driver needs to know of it. */
export interface MachineJob {
  backend: Backend;
  call: MachineCall;
  zone: string;
  createdAt: number | undefined;
  deleting: boolean;
}

export interface MachinesOptions {
  clock: Clock;
  hold: CapacityHold;
  metrics: Metrics;
  /** For classes without the period's tag. */
  periodMs: number;
  shutdown: AbortSignal;
}

export class Machines {
  readonly #options: MachinesOptions;
  readonly #order = new MachineOrder();
  readonly #lateWrites: LateWrites;
  /** Ends when all releases so far have, with the number of those that removed something. */
  #released: Promise<number> = Promise.resolve(0);
  #releasedSoFar = 0;

  constructor(options: MachinesOptions) {
    this.#options = options;
    this.#lateWrites = new LateWrites(options.clock);
  }

  async create(job: MachineJob): Promise<MachineInfo> {
    const { backend, call } = job;
    const faults = createFaults(backend.module, call, call.machine.name);
    if (faults.length > 0) throw invalidInput(faults);
    return this.#inOrder(job, () =>
      backend.module.holdsOnShortage ? this.#createUnlessHeld(job) : this.#attempt(job),
    );
  }

  status(job: MachineJob): Promise<MachineInfo> {
    const { backend, call, deleting } = job;
    const { name, providerID } = call.machine;
    return this.#inOrder(job, async () => {
      if (!providerID && this.#options.hold.waitOf(applicantOf(job))) {
        throw new DriverError("NotFound", `machine ${name} is waiting for capacity`);
      }
      const status = await backend.provider.getMachineStatus(call);
      if (status.state === "finished") {
        this.#options.hold.dropRelease(keyOf(job));
        return status;
      }
      if (status.state === "absent") throw new DriverError("NotFound", `machine ${name} does not exist`);
      // NotFound makes the controller resume the create, or go on with the deletion. Any other code stalls both.
      const code = providerID && !deleting ? "FailedPrecondition" : "NotFound";
      throw new DriverError(code, `machine ${name} is not finished: ${status.reason}`);
    });
  }

  delete(job: MachineJob): Promise<DeletionReport> {
    const { backend, call, zone, createdAt } = job;
    return this.#inOrder(job, async () => {
      if (!call.machine.providerID) await this.#lateWrites.settle(keyOf(job), createdAt, call.signal);
      const { freedCapacity, ...report } = await backend.provider.deleteMachine(call);
      this.#options.hold.forget(keyOf(job));
      if (freedCapacity) this.#options.hold.roomFreed(zone);
      return report;
    });
  }

  previewDeletion(job: MachineJob): Promise<DeletionReport> {
    return this.#inOrder(job, () => job.backend.provider.previewDeletion(job.call));
  }

  isBusy(namespace: string, name: string): boolean {
    return this.#order.isBusy(machineKey(namespace, name));
  }

  #inOrder<T>(job: MachineJob, work: () => Promise<T>): Promise<T> {
    if (job.call.machine.providerID) this.#options.hold.dropRelease(keyOf(job));
    return this.#order.run(keyOf(job), job.call.signal, work);
  }

  async #createUnlessHeld(job: MachineJob): Promise<MachineInfo> {
    const { clock, hold, metrics } = this.#options;
    const applicant = applicantOf(job);
    const tag = classTags(job.backend.module, job.call)[PERIOD_TAG];
    const period = typeof tag === "string" ? periodMs(tag) : this.#options.periodMs;
    const wait = hold.admit(applicant, period);
    if (wait) {
      metrics.heldCreate(job.backend.id);
      throw waitError(wait);
    }

    // Only a refusal of this attempt can say again what is kept.
    hold.dropRelease(applicant.machine);
    const beganAt = clock.now();
    try {
      const created = await this.#attemptWithReclaim(job, applicant);
      hold.succeeded(applicant);
      return created;
    } catch (caught) {
      const { code, message: reason } = DriverError.from(caught);
      if (code !== "ResourceExhausted") throw caught;
      const until = hold.refused(applicant, { reason, beganAt, periodMs: period, release: this.#releaseOf(job) });
      throw waitError({ reason, until, refused: true });
    }
  }

  /** What Machines keep for a full zone must not use up the quota that a healthy zone needs. */
  async #attemptWithReclaim(job: MachineJob, applicant: Applicant): Promise<MachineInfo> {
    const releasedBefore = this.#releasedSoFar;
    try {
      return await this.#attempt(job);
    } catch (caught) {
      if (!DriverError.from(caught).reclaimable) throw caught;
      const releases = this.#options.hold.takeReleases(applicant, (machine) => !this.#order.isBusy(machine));
      // Siblings that are refused together all gain from the releases that the first of them starts.
      this.#released = Promise.all([this.#released, ...releases.map((release) => release())]).then(
        () => this.#releasedSoFar,
      );
      if ((await this.#released) === releasedBefore) throw caught;
      return this.#attempt(job);
    }
  }

  async #attempt(job: MachineJob): Promise<MachineInfo> {
    const { backend, call, createdAt } = job;
    await this.#lateWrites.settle(keyOf(job), createdAt, call.signal);
    try {
      return await backend.provider.createMachine(call);
    } catch (caught) {
      // Either can end the search for a write whose answer was lost.
      const interrupted = call.signal.aborted || DriverError.from(caught).code === "Unavailable";
      if (interrupted && backend.module.holdsOnShortage) this.#lateWrites.cutOff(keyOf(job));
      throw caught;
    }
  }

  #releaseOf({ backend, call, ...rest }: MachineJob): Release {
    const { userData: _, ...secret } = call.secret;
    const job = { ...rest, backend, call: { ...call, secret, signal: this.#options.shutdown } };
    return this.#releaser(job);
  }

  /** Apart from `#releaseOf`, so that the closure does not keep the user data alive for as long as the Machine waits. */
  #releaser(job: MachineJob): Release {
    return async (): Promise<boolean> => {
      try {
        const released = await this.#inOrder(job, async () => job.backend.provider.releaseKept?.(job.call));
        if (!released) return false;
        this.#releasedSoFar++;
        job.call.log.info("released what was kept, since another class needs the quota");
        return true;
      } catch (caught) {
        job.call.log.warn({ code: DriverError.from(caught).code }, "could not release what was kept");
        return false;
      }
    };
  }
}

function keyOf({ call }: MachineJob): string {
  return machineKey(call.machine.namespace, call.machine.name);
}

function machineKey(namespace: string, name: string): string {
  return `${namespace}/${name}`;
}

function applicantOf(job: MachineJob): Applicant {
  const { machineClass, spec, secret } = job.call;
  // userData holds each Machine's own bootstrap token.
  const credentials = Object.keys(secret)
    .filter((key) => key !== "userData")
    .sort()
    .map((key) => [key, secret[key]?.toString("base64")]);
  const classKey = fingerprint(job.backend.id, machineClass, spec, credentials);
  return { machine: keyOf(job), classKey, provider: job.backend.id, zone: job.zone, createdAt: job.createdAt };
}

function waitError({ reason, until, refused }: Wait): DriverError {
  const time = new Date(Math.ceil(until / 1000) * 1000).toISOString().replace(".000", "");
  const why = refused ? reason : `not tried, since the cloud refused another Machine of this class (${reason})`;
  return new DriverError("ResourceExhausted", withClause(why, `next attempt at ${time}`));
}

/** Runs the calls for each Machine in order, and reports their results to the capacity hold. */
import { DriverError } from "../kit/errors.js";
import { refuseFaults } from "../kit/faults.js";
import type { Part } from "../kit/parts.js";
import type { DeletionReport, MachineInfo } from "../kit/provider.js";
import type { Clock } from "../support/clock.js";
import { Admission, type AdmissionOptions, type Created } from "./admission.js";
import type { Dispatch } from "./dispatch.js";
import type { CapacityHold } from "./hold.js";
import { createFaults } from "./input.js";
import { LateWrites } from "./late-writes.js";
import { MachineOrder } from "./machine-order.js";

const LONG_AGO = Number.NEGATIVE_INFINITY;

export class Machines {
  readonly #clock: Clock;
  readonly #hold: CapacityHold;
  readonly #order = new MachineOrder();
  readonly #lateWrites: LateWrites;
  readonly #admission: Admission;

  constructor(options: AdmissionOptions) {
    this.#clock = options.clock;
    this.#hold = options.hold;
    this.#lateWrites = new LateWrites(options.clock, options.tenure);
    this.#admission = new Admission(options, this.#order, this.#lateWrites);
  }

  async create(dispatch: Dispatch): Promise<Created> {
    const { provider, call, classAnnotations } = dispatch;
    refuseFaults(createFaults(provider.module, call, classAnnotations, call.machine.name));
    const attempt = (): Promise<MachineInfo> => this.#attempt(dispatch);
    return this.#inOrder(dispatch, async () =>
      provider.module.holdsOnShortage
        ? this.#admission.run(dispatch, attempt)
        : { ...(await attempt()), holdEnded: false },
    );
  }

  status(dispatch: Dispatch): Promise<MachineInfo> {
    const { provider, call, key, deleting } = dispatch;
    const { name, providerID } = call.machine;
    return this.#inOrder(dispatch, async () => {
      if (provider.module.holdsOnShortage && (await this.#admission.isWaiting(dispatch))) {
        throw new DriverError("NotFound", "waiting for room");
      }
      const status = await provider.calls.getMachineStatus(call);
      if (status.state === "finished") {
        this.#hold.exempt(key);
        return status;
      }
      if (status.state === "absent") throw new DriverError("NotFound", `machine ${name} does not exist`);
      // NotFound makes the controller resume the create, or go on with the deletion. Any other code stalls both.
      const code = providerID && !deleting ? "FailedPrecondition" : "NotFound";
      throw new DriverError(code, `machine ${name} is not finished: ${status.reason}`);
    });
  }

  delete(dispatch: Dispatch): Promise<DeletionReport> {
    const { provider, call, key, zone, createdAt } = dispatch;
    return this.#inOrder(dispatch, async () => {
      this.#hold.doubt(key);
      // The orphan collector sends no creation time, so assume that an earlier process may have written too.
      if (provider.module.reusesIDs) await this.#lateWrites.waitOut(key, createdAt ?? LONG_AGO, call.signal);
      else if (!call.machine.providerID) await this.#lateWrites.waitOut(key, createdAt, call.signal);
      const report = await this.#lateWrites.watch(key, call.signal, () => provider.calls.deleteMachine(call));
      this.#hold.deleted(key, this.#clock.now());
      if (report.parts.some(freesRoom)) this.#hold.roomFreed(zone, this.#clock.now());
      return report;
    });
  }

  previewDeletion(dispatch: Dispatch): Promise<DeletionReport> {
    return this.#inOrder(dispatch, () => dispatch.provider.calls.previewDeletion(dispatch.call));
  }

  isBusy(key: string): boolean {
    return this.#order.isBusy(key);
  }

  #inOrder<T>({ call, key }: Dispatch, work: () => Promise<T>): Promise<T> {
    return this.#order.run(key, call.signal, work);
  }

  async #attempt({ provider, call, key, createdAt }: Dispatch): Promise<MachineInfo> {
    await this.#lateWrites.waitOut(key, createdAt, call.signal);
    try {
      return await this.#lateWrites.watch(key, call.signal, () => provider.calls.createMachine(call));
    } catch (caught) {
      // If an outage hits several concurrent writes, the error describes only one of them. Another may still land.
      const inOutage = DriverError.from(caught).code === "Unavailable" && !provider.module.createReturnsEarly;
      if (inOutage) this.#lateWrites.cutOff(key);
      throw caught;
    }
  }
}

function freesRoom({ uses, stays }: Part): boolean {
  return !stays && uses.some(({ resource }) => resource === "hosts");
}

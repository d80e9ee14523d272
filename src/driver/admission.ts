/**
 * Decides whether a create reaches the cloud, or is answered from memory because its MachineClass is on hold. The
 * capacity hold (hold.ts) has the rules. This file feeds it the facts of each call, and does the I/O.
 */
import { DriverError } from "../kit/errors.js";
import type { MachineInfo } from "../kit/provider.js";
import type { Clock } from "../support/clock.js";
import { fingerprint } from "../support/fingerprint.js";
import type { Environment } from "../support/http/proxy.js";
import { objectKey } from "../support/object-key.js";
import type { Dispatch } from "./dispatch.js";
import { secretsOf } from "./failure.js";
import type { CapacityHold } from "./hold.js";
import type { Applicant, ClassFacts } from "./hold-rules.js";
import { classPeriod } from "./input.js";
import type { LateWrites } from "./late-writes.js";
import type { MachineOrder } from "./machine-order.js";
import { periodMs } from "./period.js";
import { cloudKey } from "./providers.js";
import { Releases } from "./release.js";
import type { Tenure } from "./tenure.js";
import { isQuotaToGardener, safeMessage, waitingMessage } from "./wording.js";

export const RETRY_NOW = "mcm-driver.retry-now";

export interface AdmissionOptions {
  clock: Clock;
  env: Environment;
  hold: CapacityHold;
  tenure: Tenure;
  /** The retry period of classes that set none. */
  periodMs: number;
}

export interface Created extends MachineInfo {
  /** True if this create has ended a hold in which other Machines of the class were waiting. */
  holdEnded: boolean;
}

/** Calls for one Machine must not overlap, so use this class only inside `MachineOrder.run`. */
export class Admission {
  readonly #options: AdmissionOptions;
  readonly #lateWrites: LateWrites;
  readonly #releases: Releases;

  constructor(options: AdmissionOptions, order: MachineOrder, lateWrites: LateWrites) {
    this.#options = options;
    this.#lateWrites = lateWrites;
    this.#releases = new Releases(options.clock, options.hold, order, lateWrites);
  }

  /** Whether the Machine's class is on hold and the Machine has no server. It reads the cloud only if it must. */
  async isWaiting(dispatch: Dispatch): Promise<boolean> {
    const { clock, hold } = this.#options;
    const now = clock.now();
    this.#see(dispatch);
    if (hold.needsStock(dispatch.key, now) && !dispatch.deleting) await this.#takeStock(dispatch);
    return hold.isWaiting(dispatch.key, now);
  }

  async run(dispatch: Dispatch, attempt: () => Promise<MachineInfo>): Promise<Created> {
    const { clock, hold } = this.#options;
    const { provider, call, key } = dispatch;
    this.#see(dispatch);
    // Nothing may be awaited between finding that no read is needed and `admit`. In such a gap, another Machine's
    // failed create could put the class on hold, and this Machine would be told to wait although it may have a server.
    if (hold.needsStock(key, clock.now())) await this.#takeStock(dispatch);
    const answer = hold.admit(key, clock.now());
    if (answer.verdict !== "go") {
      dispatch.count("held");
      throw answer.verdict === "soon"
        ? new DriverError("Aborted", "another Machine of the class is trying whether there is room", { wait: "held" })
        : new DriverError(answer.cause.shortages, waitingMessage(answer.cause), { wait: "held" });
    }

    try {
      const created = await this.#releases.attemptFor(dispatch, attempt);
      return { ...created, holdEnded: hold.succeeded(key, clock.now()) };
    } catch (caught) {
      const error = DriverError.from(caught);
      const { code, message, shortages, kept } = error;
      if (code !== "ResourceExhausted") {
        hold.stumbled(key, clock.now());
        // Perhaps only replacing this Machine helps. If it were told to wait, its creation timeout would be extended,
        // and MCM would not replace it.
        if (code === "FailedPrecondition") hold.exempt(key);
        throw caught;
      }
      const reason = safeMessage(message, secretsOf(provider, call.secret));
      hold.refused(key, { shortages, isQuota: isQuotaToGardener(message), reason }, kept, clock.now());
      this.#releases.remember(dispatch);
      throw error.with({ wait: "refused" });
    }
  }

  async #takeStock(dispatch: Dispatch): Promise<void> {
    const { provider, call, key, createdAt } = dispatch;
    const landedBy = this.#lateWrites.landedBy(key, createdAt);
    // If an earlier write may still take effect, read now and again later. Waiting for the write instead would tie up
    // the controller's workers, which all classes share.
    const staleAt = landedBy > this.#options.clock.now() ? landedBy : undefined;
    this.#options.hold.stocked(key, await provider.calls.takeStock(call), staleAt);
    this.#releases.remember(dispatch);
  }

  #see(dispatch: Dispatch): void {
    this.#options.hold.see(this.#applicantOf(dispatch), this.#options.clock.now());
    this.#releases.remember(dispatch);
  }

  #applicantOf(dispatch: Dispatch): Applicant {
    const { call, key, createdAt, phase, errorCode, deleting } = dispatch;
    return {
      machine: key,
      machineClass: this.#classOf(dispatch),
      createdAt,
      inherited: this.#options.tenure.isBeforeFirstCall(createdAt),
      hasProviderID: call.machine.providerID !== "",
      told: errorCode === "ResourceExhausted",
      leaving: deleting || phase === "Failed",
    };
  }

  #classOf({ provider, call, zone, classAnnotations }: Dispatch): ClassFacts {
    const { machineClass, spec, secret } = call;
    // userData holds each Machine's own bootstrap token, so it must not be part of the class's identity.
    const credentials = Object.keys(secret)
      .filter((name) => name !== "userData")
      .sort()
      .map((name) => [name, secret[name]?.toString("base64")]);
    const period = classPeriod(provider.module, call, classAnnotations);
    return {
      key: fingerprint(provider.id, machineClass, spec, credentials),
      name: objectKey(machineClass),
      cloud: cloudKey(provider, call, this.#options.env),
      zone,
      periodMs: period ? periodMs(period.value) : this.#options.periodMs,
      retryNow: classAnnotations[RETRY_NOW] ?? "",
    };
  }
}

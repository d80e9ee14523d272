/** Lets a create through to the cloud, or answers it from the capacity hold. */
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
  /** For classes that set none. */
  periodMs: number;
}

export interface Created extends MachineInfo {
  /** Other Machines of the class were waiting, and may now go. */
  holdEnded: boolean;
}

/** Its calls must run in the Machine's order. */
export class Admission {
  readonly #options: AdmissionOptions;
  readonly #lateWrites: LateWrites;
  readonly #releases: Releases;

  constructor(options: AdmissionOptions, order: MachineOrder, lateWrites: LateWrites) {
    this.#options = options;
    this.#lateWrites = lateWrites;
    this.#releases = new Releases(options.clock, options.hold, order, lateWrites);
  }

  /** Whether its class is held, and it has no server. Only what is not known is read from the cloud. */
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
    // No pause may lie between this look and the answer: a sibling's refusal could hold the class in it.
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
        // Only its replacement may free it, so it must not be told to wait, which would stop its clock.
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
    // To wait for that would tie up the controller's workers, which all classes share.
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
    // userData holds each Machine's own bootstrap token.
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

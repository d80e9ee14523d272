/** Lets a create through to the cloud, or answers it from the capacity hold. */
import { DriverError, withClause } from "../kit/errors.js";
import type { MachineInfo } from "../kit/provider.js";
import type { Clock } from "../support/clock.js";
import { fingerprint } from "../support/fingerprint.js";
import type { Dispatch } from "./dispatch.js";
import type { Applicant, CapacityHold, Held } from "./hold.js";
import { classTags } from "./input.js";
import type { MachineOrder } from "./machine-order.js";
import type { Metrics } from "./metrics.js";
import { PERIOD_TAG, periodMs } from "./period.js";
import { Releases } from "./release.js";

export interface AdmissionOptions {
  clock: Clock;
  hold: CapacityHold;
  metrics: Metrics;
  /** For classes without the period's tag. */
  periodMs: number;
  shutdown: AbortSignal;
}

export class Admission {
  readonly #options: AdmissionOptions;
  readonly #releases: Releases;

  constructor(options: AdmissionOptions, order: MachineOrder) {
    this.#options = options;
    this.#releases = new Releases(options.hold, order, options.shutdown);
  }

  isWaiting(dispatch: Dispatch): boolean {
    return this.#options.hold.waitOf(applicantOf(dispatch)) !== undefined;
  }

  async run(dispatch: Dispatch, attempt: () => Promise<MachineInfo>): Promise<MachineInfo> {
    const { clock, hold, metrics } = this.#options;
    const { provider, call, key } = dispatch;
    const applicant = applicantOf(dispatch);
    const tag = classTags(provider.module, call)[PERIOD_TAG];
    const period = typeof tag === "string" ? periodMs(tag) : this.#options.periodMs;
    const held = hold.admit(applicant, period);
    if (held) {
      metrics.heldCreate(provider.id);
      throw heldError(held);
    }

    // Only a refusal of this attempt can say again what is kept.
    hold.forgetKept(key);
    const beganAt = clock.now();
    try {
      const created = await this.#releases.attemptFor(applicant, attempt);
      hold.succeeded(applicant);
      return created;
    } catch (caught) {
      const { code, message: reason, shortages, kept } = DriverError.from(caught);
      if (code !== "ResourceExhausted") throw caught;
      const until = hold.refused(applicant, { reason, shortages, kept, beganAt, periodMs: period });
      this.#releases.remember(dispatch);
      throw heldError({ reason, shortages, until, refused: true }).with({ kept });
    }
  }
}

function applicantOf({ provider, call, key, zone, createdAt }: Dispatch): Applicant {
  const { machineClass, spec, secret } = call;
  // userData holds each Machine's own bootstrap token.
  const credentials = Object.keys(secret)
    .filter((name) => name !== "userData")
    .sort()
    .map((name) => [name, secret[name]?.toString("base64")]);
  const classKey = fingerprint(provider.id, machineClass, spec, credentials);
  return { machine: key, classKey, provider: provider.id, zone, createdAt };
}

function heldError({ reason, shortages, until, refused }: Held): DriverError {
  const time = new Date(Math.ceil(until / 1000) * 1000).toISOString().replace(".000", "");
  const why = refused ? reason : `not tried, since the cloud refused another Machine of this class (${reason})`;
  return new DriverError(shortages, withClause(why, `next attempt at ${time}`));
}

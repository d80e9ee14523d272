import { brand } from "../support/brand.js";
import { TransportError } from "../support/http/types.js";
import { WaitTimeout } from "../support/poll.js";
import type { Part, Resource, Shortage } from "./parts.js";

/** The names of MCM's error codes. The index of each name is its number, in MCM and in gRPC. */
export const CODES = [
  "OK",
  "Canceled",
  "Unknown",
  "InvalidArgument",
  "DeadlineExceeded",
  "NotFound",
  "AlreadyExists",
  "PermissionDenied",
  "ResourceExhausted",
  "FailedPrecondition",
  "Aborted",
  "OutOfRange",
  "Unimplemented",
  "Internal",
  "Unavailable",
  "DataLoss",
  "Unauthenticated",
] as const;

/**
 * The error codes that a call can fail with. MCM retries Unknown, DeadlineExceeded, Aborted and Unavailable every 5 s,
 * so use those only for failures that pass soon.
 */
export type Code = Exclude<(typeof CODES)[number], "OK">;

/**
 * How a failure is classified: as an error code, or as the list of capacity shortages that caused it. Giving shortages
 * is the only way to get the code ResourceExhausted.
 */
export type Verdict = Exclude<Code, "ResourceExhausted"> | readonly Shortage[];

/** The optional details of a `DriverError`. */
export interface DriverErrorOptions {
  /** True if the request may have taken effect despite the error, for example because its response was lost. */
  outcomeUnknown?: boolean;
  /**
   * The cloud resources that a failed create leaves for the next attempt. Each must be deletable on its own, so report
   * a cloned VM and its disks as one.
   */
  kept?: readonly Part[];
  /** The original error, if it was not foreseen and so points to a bug. The driver logs its stack. */
  unexpected?: Error | undefined;
  /**
   * Set by the driver, never by a provider, when the Machine has to wait for capacity. "refused" means that the cloud
   * was asked and had none. "held" means that the driver answered without asking the cloud.
   */
  wait?: "refused" | "held" | undefined;
}

/**
 * The error that a provider throws to fail a call with a specific code. Its message appears in the Machine's status and
 * is shown to the cluster's owner, so it should say what failed and why.
 */
export class DriverError extends Error {
  /** The code that MCM gets. It is ResourceExhausted if the error was made from shortages. */
  readonly code: Code;
  /** What the cloud has run out of. Empty unless the code is ResourceExhausted. */
  readonly shortages: readonly Shortage[];
  /** True if the request may have taken effect despite the error, for example because its response was lost. */
  readonly outcomeUnknown: boolean;
  /** The cloud resources that a failed create leaves for the next attempt. */
  readonly kept: readonly Part[];
  /** The original error, if it was not foreseen and so points to a bug. */
  readonly unexpected: Error | undefined;
  /** Set by the driver, never by a provider, when the Machine has to wait for capacity. */
  readonly wait: DriverErrorOptions["wait"];

  constructor(verdict: Verdict, message: string, options: DriverErrorOptions = {}) {
    super(message);
    this.code = typeof verdict === "string" ? verdict : "ResourceExhausted";
    this.shortages = typeof verdict === "string" ? [] : verdict;
    this.outcomeUnknown = options.outcomeUnknown ?? false;
    this.kept = options.kept ?? [];
    this.unexpected = options.unexpected;
    this.wait = options.wait;
  }

  /**
   * Converts any caught value to a DriverError. A wait that timed out becomes DeadlineExceeded, and an abort Canceled.
   * A network failure becomes Unavailable, or FailedPrecondition if a retry cannot help. The rest is Internal.
   */
  static from(caught: unknown): DriverError {
    if (caught instanceof DriverError) return caught;
    if (caught instanceof WaitTimeout) return new DriverError("DeadlineExceeded", caught.message);
    if (caught instanceof TransportError) {
      const code = caught.lasting ? "FailedPrecondition" : "Unavailable";
      return new DriverError(code, caught.message, { outcomeUnknown: caught.failure === "lost" });
    }
    if (!(caught instanceof Error)) return new DriverError("Internal", String(caught));
    if (caught.name === "AbortError") return new DriverError("Canceled", "the call was canceled");
    return new DriverError("Internal", caught.message, { unexpected: caught });
  }

  /**
   * Returns a copy with these changes, as a plain DriverError even if this is a subclass. Several calls can share one
   * error, so an error is never changed in place.
   */
  with(changes: DriverErrorOptions & { verdict?: Verdict; message?: string }): DriverError {
    const { verdict = this.code === "ResourceExhausted" ? this.shortages : this.code, message = this.message } =
      changes;
    return new DriverError(verdict, message, { ...this, ...changes });
  }

  /** Returns a copy whose message ends with a semicolon and `clause`. */
  adding(clause: string): DriverError {
    return this.with({ message: withClause(this.message, clause) });
  }

  /**
   * Returns a copy that reports the cloud resources which a failed create leaves for the next attempt, and names them
   * in the message. `named` replaces the default list of kinds and IDs there.
   */
  keeping(kept: readonly Part[], named = kept.map(({ kind, id }) => `${kind} ${id}`).join(", ")): DriverError {
    return kept.length === 0 ? this : this.with({ kept }).adding(`kept for the next attempt: ${named}`);
  }

  /** Returns a copy in which each shortage without a scope, as `outOf` makes them, has the scope from `scopeOf`. */
  within(scopeOf: (resource: Resource) => string): DriverError {
    if (this.shortages.every(({ scope }) => scope)) return this;
    return this.with({ verdict: this.shortages.map((one) => ({ ...one, scope: one.scope || scopeOf(one.resource) })) });
  }
}

brand(DriverError, "DriverError");

/** Appends a clause after a semicolon. It drops a final full stop, which a cloud's error text often has. */
function withClause(message: string, clause: string): string {
  return `${message.replace(/\.$/, "")}; ${clause}`;
}

import { brand } from "../support/brand.js";
import { TransportError } from "../support/http/types.js";
import { WaitTimeout } from "../support/poll.js";
import type { Part, Resource, Shortage } from "./parts.js";

/** MCM's code names, each at the index of its number, which is also gRPC's. */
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

/** MCM retries Unknown, DeadlineExceeded, Aborted and Unavailable every 5 s: use them for faults that pass soon. */
export type Code = Exclude<(typeof CODES)[number], "OK">;

/** What a failure comes to. ResourceExhausted has no spelling but its shortages. */
export type Verdict = Exclude<Code, "ResourceExhausted"> | readonly Shortage[];

export interface DriverErrorOptions {
  /** The request may have had its effect all the same. */
  outcomeUnknown?: boolean;
  /** What a failed create leaves in the cloud for the next attempt. Each can be removed alone, so a clone is one part. */
  kept?: readonly Part[];
  /** Only for what nothing here expects to be thrown. The driver logs its stack. */
  unexpected?: Error | undefined;
  /** Only for the driver: the Machine waits for room, after the cloud's refusal or without having asked it. */
  wait?: "refused" | "held" | undefined;
}

/** The one error that a call ends with. Its message reaches the Machine's status and the cluster's owner. */
export class DriverError extends Error {
  readonly code: Code;
  readonly shortages: readonly Shortage[];
  readonly outcomeUnknown: boolean;
  readonly kept: readonly Part[];
  readonly unexpected: Error | undefined;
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

  /** Gives anything that was caught a code. */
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

  /** A plain copy with these changes. Several calls can share one error, so none is changed in place. */
  with(changes: DriverErrorOptions & { verdict?: Verdict; message?: string }): DriverError {
    const { verdict = this.code === "ResourceExhausted" ? this.shortages : this.code, message = this.message } =
      changes;
    return new DriverError(verdict, message, { ...this, ...changes });
  }

  adding(clause: string): DriverError {
    return this.with({ message: withClause(this.message, clause) });
  }

  /** For a create that leaves these parts in the cloud. `named` stands for them all in the message. */
  keeping(kept: readonly Part[], named = kept.map(({ kind, id }) => `${kind} ${id}`).join(", ")): DriverError {
    return kept.length === 0 ? this : this.with({ kept }).adding(`kept for the next attempt: ${named}`);
  }

  /** Names the scope of each shortage that has none yet. */
  within(scopeOf: (resource: Resource) => string): DriverError {
    if (this.shortages.every(({ scope }) => scope)) return this;
    return this.with({ verdict: this.shortages.map((one) => ({ ...one, scope: one.scope || scopeOf(one.resource) })) });
  }
}

brand(DriverError, "DriverError");

/** A cloud's reason often ends in a full stop. */
export function withClause(message: string, clause: string): string {
  return `${message.replace(/\.$/, "")}; ${clause}`;
}

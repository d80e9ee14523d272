import { TransportError } from "../support/http/types.js";
import { WaitTimeout } from "../support/poll.js";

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

export interface DriverErrorOptions {
  /** What ran out is something that waiting Machines keep (volumes, ports, addresses), so releasing theirs may help. */
  reclaimable?: boolean;
}

/** The one error that a call ends with. Its message reaches the Machine's status and the cluster's owner. */
export class DriverError extends Error {
  readonly code: Code;
  readonly reclaimable: boolean;

  constructor(code: Code, message: string, { reclaimable = false }: DriverErrorOptions = {}) {
    super(message);
    this.code = code;
    this.reclaimable = reclaimable;
  }

  /** Gives anything that was caught a code. */
  static from(caught: unknown): DriverError {
    if (caught instanceof DriverError) return caught;
    if (caught instanceof WaitTimeout) return new DriverError("DeadlineExceeded", caught.message);
    if (caught instanceof TransportError) {
      return new DriverError(caught.failure === "rejected" ? "FailedPrecondition" : "Unavailable", caught.message);
    }
    if (caught instanceof Error && caught.name === "AbortError") {
      return new DriverError("Canceled", "the call was canceled");
    }
    return new DriverError("Internal", caught instanceof Error ? caught.message : String(caught));
  }

  /** The same error with a further clause, such as what was kept. */
  adding(clause: string): DriverError {
    return new DriverError(this.code, withClause(this.message, clause), { reclaimable: this.reclaimable });
  }
}

/** A cloud's reason often ends in a full stop. */
export function withClause(message: string, clause: string): string {
  return `${message.replace(/\.$/, "")}; ${clause}`;
}

/** What an HTTP answer means, as far as all clouds agree. A provider's own table comes first. */
import { isRateLimited, isServerError, RATE_LIMIT_REACHED } from "../support/http/client.js";
import type { HttpResponse } from "../support/http/types.js";
import { DriverError, type Verdict } from "./errors.js";

const BY_STATUS: Record<number, Verdict> = {
  400: "InvalidArgument",
  401: "Unauthenticated",
  403: "PermissionDenied",
  413: "InvalidArgument",
  422: "InvalidArgument",
};

export interface Reading {
  /** The cloud's name, as in "the answer is not STACKIT's". */
  cloud: string;
  /** The cloud's own words. Absent when something else answered, such as a proxy. */
  reason?: string | undefined;
  requestID?: string | undefined;
  /** Default: by the status. */
  verdict?: Verdict | undefined;
}

/** An answer other than the one that was asked for. `action` completes "could not …". */
export class AnswerError extends DriverError {
  readonly status: number;
  readonly reason: string | undefined;

  constructor(action: string, response: HttpResponse, { cloud, reason, requestID, verdict }: Reading) {
    const { status } = response;
    // A success that cannot be read comes from a gateway, which may have passed the request on.
    const outcomeUnknown = status < 300 || isServerError(response);
    const byStatus = outcomeUnknown ? "Unavailable" : (BY_STATUS[status] ?? "FailedPrecondition");
    const final = isRateLimited(response) ? "Unavailable" : (verdict ?? byStatus);
    const byStatusAlone = isRateLimited(response) ? RATE_LIMIT_REACHED : `the answer is not ${cloud}'s`;
    // Gardener blames the credentials only for these words.
    const said = `${final === "Unauthenticated" ? "Authentication failed: " : ""}${reason ?? byStatusAlone}`;
    const request = requestID ? `, request ${requestID}` : "";
    super(final, `could not ${action}: ${said} (HTTP ${status}${request})`, { outcomeUnknown });
    this.status = status;
    this.reason = reason;
  }
}

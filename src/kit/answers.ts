/** Turns an HTTP error response into a DriverError, by the statuses that mean the same in every cloud. */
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

/** What a provider has read from an error response, for the constructor of `AnswerError`. */
export interface Reading {
  /** The cloud's name. Without a `reason`, the message uses it, as in "the answer is not STACKIT's". */
  cloud: string;
  /** The error text that the cloud sent. Leave it out if the response came from something else, such as a proxy. */
  reason?: string | undefined;
  /** The cloud's ID of the request, with which its operator can find the request in the logs. */
  requestID?: string | undefined;
  /** The error code or the capacity shortages that the response means. Default: a code chosen by the HTTP status. */
  verdict?: Verdict | undefined;
}

/**
 * The error for an HTTP response that reports a failure or cannot be read. Its message has the form "could not ACTION:
 * REASON (HTTP STATUS, request ID)", so write `action` as in "create volume data-1".
 *
 * Unless the provider gives a verdict, the status decides the code: InvalidArgument for 400, 413 and 422,
 * Unauthenticated for 401, PermissionDenied for 403, and FailedPrecondition for most others. A 408, a 5xx other than
 * 501, and a 2xx that cannot be read are Unavailable, and set `outcomeUnknown`. A rate limit is always Unavailable.
 */
export class AnswerError extends DriverError {
  /** The response's HTTP status. */
  readonly status: number;
  /** The error text that the cloud sent. Undefined if the response was not the cloud's own. */
  readonly reason: string | undefined;

  constructor(action: string, response: HttpResponse, { cloud, reason, requestID, verdict }: Reading) {
    const { status } = response;
    // A 2xx response that cannot be read comes from a gateway, which may have passed the request on to the cloud.
    const outcomeUnknown = status < 300 || isServerError(response);
    const byStatus = outcomeUnknown ? "Unavailable" : (BY_STATUS[status] ?? "FailedPrecondition");
    const final = isRateLimited(response) ? "Unavailable" : (verdict ?? byStatus);
    const byStatusAlone = isRateLimited(response) ? RATE_LIMIT_REACHED : `the answer is not ${cloud}'s`;
    // Gardener reports a problem with the credentials only if the message has these words.
    const said = `${final === "Unauthenticated" ? "Authentication failed: " : ""}${reason ?? byStatusAlone}`;
    const request = requestID ? `, request ${requestID}` : "";
    super(final, `could not ${action}: ${said} (HTTP ${status}${request})`, { outcomeUnknown });
    this.status = status;
    this.reason = reason;
  }
}

/** Translates STACKIT's errors into MCM's error codes and into capacity shortages. */
import { AnswerError, DriverError, outOf, type Resource, type Shortage, type Verdict } from "../../kit/index.js";
import type { HttpResponse } from "../../support/http/types.js";
import { parseJson, valueAt } from "../../support/json.js";
import type { Server } from "./api/answers.js";

/**
 * The HTTP status of these errors is not documented, so their text decides. STACKIT runs on OpenStack, and passes on
 * its messages. An unknown machine type counts as a shortage, so that the autoscaler tries another pool.
 */
const SHORTAGES: [RegExp, Resource][] = [
  [/no valid host|exceeded maximum number of retries|insufficient compute resources/i, "hosts"],
  [/no more ip addresses/i, "addresses"],
  [/machine type (is not valid|not found)/i, "flavor"],
];
const OVER_QUOTA = /quota.*exceeded|exceeds.*quota|is over a limit/i;
const QUOTAS: [RegExp, Resource][] = [
  [/vcpu|cores/i, "cores"],
  [/\bram\b|memory/i, "memory"],
  [/gigabytes/i, "storage"],
  [/volumes/i, "volumes"],
  [/\b(nics|ports?)\b/i, "ports"],
];
/** A 404 for the project, region or route does not show that the resource itself is gone. */
const WRONG_PLACE = /\b(project|organization|region|area|route) not found/i;

export class StackitError extends AnswerError {
  /** The API itself says that there is no such resource. */
  readonly absent: boolean;

  /** `secret` is a value from the request that the response may echo. It is redacted from the message. */
  constructor(action: string, response: HttpResponse, secret: string | undefined, verdict?: Verdict) {
    const { status, headers, text } = response;
    const body = parseJson(secret ? text.replaceAll(secret, "(redacted)") : text);
    const reason = reasonOf(body);
    const byReason = shortagesIn(reason) ?? (status === 409 ? "Aborted" : undefined);
    super(action, response, {
      cloud: "STACKIT",
      reason,
      requestID: headers["x-request-id"],
      verdict: verdict ?? byReason,
    });
    this.absent = status === 404 && valueAt(body, "code") === 404 && reason !== undefined && !WRONG_PLACE.test(reason);
  }
}

/** A `catch` handler that ignores the error if the API itself says that the resource does not exist. */
export function ignoreGone(caught: unknown): undefined {
  if (!(caught instanceof StackitError && caught.absent)) throw caught;
}

/** Whether the API itself has rejected the request as invalid or forbidden, so that a retry would fail too. */
export function isRefusal(caught: unknown): caught is StackitError {
  return caught instanceof StackitError && [400, 403].includes(caught.status) && caught.reason !== undefined;
}

/**
 * A `catch` handler for optional reads, such as of volumes. Keys that were set up for upstream may lack the permission.
 */
export function ignoreRefusal(caught: unknown): undefined {
  if (!isRefusal(caught)) throw caught;
}

/** Builds the error for a server in the state ERROR. */
export function buildFailure({ id, errorMessage }: Server): DriverError {
  const reason = errorMessage || "STACKIT gave no reason";
  return new DriverError(shortagesIn(reason) ?? "Internal", `server ${id} failed to start: ${reason}`);
}

function shortagesIn(reason = ""): Shortage[] | undefined {
  const isQuota = OVER_QUOTA.test(reason);
  const [, resource] = (isQuota ? QUOTAS : SHORTAGES).find(([pattern]) => pattern.test(reason)) ?? [];
  return resource || isQuota ? outOf(resource ?? "other") : undefined;
}

/** Extracts the error message. The IaaS API uses `msg`, and the token service uses the other forms. */
function reasonOf(body: unknown): string | undefined {
  const paths = [["msg"], ["message"], ["error", "message"], ["error_description"], ["error"]];
  return paths.map((path) => valueAt(body, ...path)).find((text) => typeof text === "string") || undefined;
}

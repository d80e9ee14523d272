/** Translates the API server's errors into MCM's error codes. */
import { AnswerError } from "../../kit/index.js";
import type { HttpResponse } from "../../support/http/types.js";
import { parseJson, valueAt } from "../../support/json.js";

export class KubernetesError extends AnswerError {
  /** The API server itself says that there is no such Secret or Machine. */
  readonly absent: boolean;
  /** A Secret of that name exists already, or is no longer the one that was read. */
  readonly outdated: boolean;

  constructor(action: string, response: HttpResponse) {
    const { status, headers } = response;
    const body = parseJson(response.text);
    const reason = valueAt(body, "kind") === "Status" ? String(valueAt(body, "message")) : undefined;
    const isFull = status === 403 && reason?.includes("exceeded quota");
    const shortage = { resource: "other", scope: "the quota of the requests' namespace", amount: 1 } as const;
    const verdict = isFull ? [shortage] : status === 409 ? "Unavailable" : undefined;
    super(action, response, { cloud: "the API server", reason, requestID: headers["audit-id"], verdict });
    this.absent =
      status === 404 &&
      reason !== undefined &&
      ["secrets", "machines"].includes(String(valueAt(body, "details", "kind")));
    this.outdated = status === 409;
  }
}

/** A `catch` handler that ignores the error if the API server itself says that the object does not exist. */
export function ignoreGone(error: unknown): undefined {
  if (error instanceof KubernetesError && error.absent) return undefined;
  throw error;
}

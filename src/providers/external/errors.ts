/** The one table from the API server's answers to codes. */
import { type Code, DriverError } from "../../driver/errors.js";
import { isRateLimited, isServerFault } from "../../support/http/client.js";
import type { HttpResponse } from "../../support/http/types.js";
import { parseJson, valueAt } from "../../support/json.js";

const BY_STATUS: Record<number, Code> = {
  400: "InvalidArgument",
  401: "Unauthenticated",
  403: "PermissionDenied",
  413: "InvalidArgument",
  422: "InvalidArgument",
};

/** An answer other than the one that was asked for. */
export class KubernetesError extends DriverError {
  /** The API server itself says that there is no such Secret or Machine. */
  readonly absent: boolean;
  /** A Secret of that name exists already, or is no longer the one that was read. */
  readonly outdated: boolean;

  constructor(action: string, response: HttpResponse) {
    const { status, headers } = response;
    const body = parseJson(response.text);
    const reason = valueAt(body, "kind") === "Status" ? String(valueAt(body, "message")) : undefined;
    const auditID = headers["audit-id"] ? `, request ${headers["audit-id"]}` : "";
    const said = reason ?? "the answer is not the API server's";
    super(codeOf(response, reason), `could not ${action}: ${said} (HTTP ${status}${auditID})`);
    this.absent =
      status === 404 &&
      reason !== undefined &&
      ["secrets", "machines"].includes(String(valueAt(body, "details", "kind")));
    this.outdated = status === 409;
  }
}

function codeOf(response: HttpResponse, reason = ""): Code {
  const { status } = response;
  if (status < 300 || status === 409 || isRateLimited(response) || isServerFault(response)) return "Unavailable";
  if (status === 403 && reason.includes("exceeded quota")) return "ResourceExhausted";
  return BY_STATUS[status] ?? "FailedPrecondition";
}

/** For `catch`. */
export function ifAbsent(error: unknown): undefined {
  if (error instanceof KubernetesError && error.absent) return undefined;
  throw error;
}

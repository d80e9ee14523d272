/** The one table from STACKIT's answers to codes. */
import { type Code, DriverError } from "../../driver/errors.js";
import { isRateLimited, isServerFault } from "../../support/http/client.js";
import type { HttpResponse } from "../../support/http/types.js";
import { parseJson, valueAt } from "../../support/json.js";
import type { Server } from "./api/answers.js";

/** The status of these refusals is not documented, so their text decides. An absent machine type is for the autoscaler. */
const NO_ROOM =
  /no valid host|quota.*exceeded|exceeds.*quota|no more ip addresses|machine type (is not valid|not found)/i;
/** A 404 that is about the way to a resource says nothing of the resource. */
const WRONG_PLACE = /\b(project|organization|region|area|route) not found/i;

const BY_STATUS: Record<number, Code> = {
  400: "InvalidArgument",
  401: "Unauthenticated",
  403: "PermissionDenied",
  404: "FailedPrecondition",
  409: "Aborted",
  413: "InvalidArgument",
};

/** An answer other than the one that was asked for. */
export class StackitError extends DriverError {
  /** The cloud's own words. Empty when something else answered, such as a proxy. */
  readonly reason: string;
  /** The API itself says that there is no such resource. */
  readonly absent: boolean;
  /** The API itself turns this request down, and would again. */
  readonly refused: boolean;
  /** A write may have had its effect all the same. */
  readonly uncertain: boolean;

  constructor(action: string, response: HttpResponse, code?: Code) {
    const { status, headers } = response;
    const body = parseJson(response.text);
    const reason = reasonOf(body);
    const requestID = headers["x-request-id"] ? `, request ${headers["x-request-id"]}` : "";
    const said = reason || "the answer is not one of STACKIT's";
    super(code ?? codeOf(response, reason), `could not ${action}: ${said} (HTTP ${status}${requestID})`);
    this.reason = reason;
    this.absent = status === 404 && valueAt(body, "code") === 404 && reason !== "" && !WRONG_PLACE.test(reason);
    this.refused = [400, 403].includes(status) && reason !== "";
    this.uncertain = status < 400 || isServerFault(response);
  }
}

export function loginError(response: HttpResponse): StackitError {
  const rejected = [400, 401, 403].includes(response.status);
  if (!rejected) return new StackitError("log in", response);
  return new StackitError("log in (authentication failed)", response, "Unauthenticated");
}

/** For a server in the state ERROR. */
export function buildError({ id, errorMessage }: Server): DriverError {
  const reason = errorMessage || "STACKIT gave no reason";
  const code = NO_ROOM.test(reason) ? "ResourceExhausted" : "Internal";
  return new DriverError(code, `server ${id} failed to start: ${reason}`);
}

function codeOf(response: HttpResponse, reason: string): Code {
  if (isRateLimited(response)) return "Unavailable";
  if (NO_ROOM.test(reason)) return "ResourceExhausted";
  if (response.status < 300 || isServerFault(response)) return "Unavailable";
  return BY_STATUS[response.status] ?? "FailedPrecondition";
}

/** The IaaS API has the first form. The token service has the others. */
function reasonOf(body: unknown): string {
  const paths = [["msg"], ["message"], ["error", "message"], ["error_description"], ["error"]];
  return paths.map((path) => valueAt(body, ...path)).find((text) => typeof text === "string") ?? "";
}

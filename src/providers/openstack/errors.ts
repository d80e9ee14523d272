/** The one table from what OpenStack says to MCM's codes. */
import { type Code, DriverError } from "../../driver/errors.js";
import { isRateLimited, isServerFault } from "../../support/http/client.js";
import type { HttpResponse } from "../../support/http/types.js";
import { isRecord, parseJson } from "../../support/json.js";

const SHORTAGE =
  /No valid host was found|Insufficient compute resources|Quota exceeded|any available weighted backend/i;
/** Shortages of what waiting Machines keep: volumes, ports and addresses. */
const RECLAIMABLE =
  /VolumeLimitExceeded|VolumeSizeExceedsAvailableQuota|OverQuota|Maximum number of ports exceeded|IpAddressGenerationFailure|No (more|fixed) IP addresses available/i;

const BY_STATUS: Record<number, Code> = {
  400: "InvalidArgument",
  401: "Unauthenticated",
  403: "PermissionDenied",
  404: "InvalidArgument",
  406: "FailedPrecondition",
  409: "FailedPrecondition",
  412: "Aborted",
  413: "InvalidArgument",
};

/** An error answer. */
export class Refusal extends DriverError {
  readonly status: number;
  /** The service's own name for the error, such as `itemNotFound`. Undefined when the request never reached its handler. */
  readonly kind: string | undefined;

  constructor(error: DriverError, status: number, kind: string | undefined) {
    super(error.code, error.message, { reclaimable: error.reclaimable });
    this.status = status;
    this.kind = kind;
  }
}

/** A write that may or may not have had its effect. */
export class LostAnswer extends DriverError {}

/** `what` completes "could not …". `secrets` are values of the request that the answer may echo. */
export function refusalOf(what: string, response: HttpResponse, secrets: readonly string[]): Refusal {
  const { status, headers } = response;
  const { kind, reason } = envelopeOf(response);
  const requestID = headers["x-openstack-request-id"] ?? headers["x-compute-request-id"];
  const said = reason === undefined ? "the answer is not in OpenStack's format" : withoutEchoes(reason, secrets);
  const code = codeOf(response, reason);
  const failed = code === "Unauthenticated" ? "Authentication failed: " : "";
  const message = `could not ${what}: ${failed}${said} (HTTP ${status}${requestID ? `, ${requestID}` : ""})`;
  return new Refusal(classify(code, message), status, kind);
}

/** A failure that the cloud reports on the resource, after it accepted the request. */
export function buildFailure(what: string, reason: string): DriverError {
  return classify("Internal", `${what}: ${withoutEchoes(reason, []).trim()}`);
}

/** Only the service's own 404 proves that something is gone. A proxy's does not. */
export function isGone(caught: unknown): boolean {
  return caught instanceof Refusal && caught.status === 404 && /^(item|[A-Z]\w+)NotFound$/.test(caught.kind ?? "");
}

/** For a request that builds on something just read, such as a page's marker: if that is gone, a new attempt will do. */
export function asOvertaken(caught: unknown): never {
  const overtaken = isGone(caught) || (caught instanceof Refusal && /marker .* not found/i.test(caught.message));
  throw overtaken ? new DriverError("Aborted", DriverError.from(caught).message) : caught;
}

function codeOf(response: HttpResponse, reason: string | undefined): Code {
  const { status } = response;
  if (isRateLimited(response)) return "Unavailable";
  // A service that explains its 500 is up, and has a fault that seldom passes within seconds.
  if (isServerFault(response)) return status === 500 && reason !== undefined ? "Internal" : "Unavailable";
  if (reason?.includes("Could not find Application Credential")) return "Unauthenticated";
  if (status === 404 && reason === undefined) return "Internal";
  return BY_STATUS[status] ?? "Internal";
}

function classify(code: Code, message: string): DriverError {
  const reclaimable = code !== "Unavailable" && RECLAIMABLE.test(message);
  const shortage = reclaimable || (code !== "Unavailable" && SHORTAGE.test(message));
  return new DriverError(shortage ? "ResourceExhausted" : code, message, { reclaimable });
}

/** Every service wraps its error in one key, but for the web framework's own pages, which have `message` on top. */
function envelopeOf({ text }: HttpResponse): { kind?: string | undefined; reason?: string } {
  const body = parseJson(text);
  if (!isRecord(body)) return {};
  if (typeof body.message === "string") return { reason: body.message.replace(/<br \/>/g, " ").trim() };
  const [key, inner] = Object.entries(body)[0] ?? [];
  if (!isRecord(inner) || typeof inner.message !== "string") return {};
  // Nova and Cinder say this of a path that they do not know, which tells nothing about the resource.
  if (inner.message === "The resource could not be found.") return { reason: inner.message };
  if (key !== "NeutronError") return { kind: key, reason: inner.message };
  return { kind: String(inner.type), reason: `${inner.type}: ${inner.message}` };
}

/** Nova quotes what it refuses, whole or cut short, and that can be the user data. */
function withoutEchoes(reason: string, secrets: readonly string[]): string {
  return secrets
    .filter(Boolean)
    .reduce((text, secret) => text.replaceAll(secret, "(redacted)"), reason)
    .replace(/[A-Za-z0-9+/]{48,}={0,2}/g, "(redacted)");
}

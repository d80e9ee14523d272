/** Translates OpenStack's errors into MCM's error codes and into capacity shortages. */
import { AnswerError, DriverError, outOf, type Resource, type Shortage, type Verdict } from "../../kit/index.js";
import { isServerError } from "../../support/http/client.js";
import type { HttpResponse } from "../../support/http/types.js";
import { isRecord, parseJson } from "../../support/json.js";

/**
 * The messages that mean a capacity shortage. For servers, cores and memory, the first pattern is from Nova's own
 * quotas and the second from Keystone's unified limits. One message can name several quotas.
 */
const SHORTAGES: [RegExp, Resource, amount?: number][] = [
  [/No valid host was found|Insufficient compute resources|Exceeded maximum number of retries/i, "hosts"],
  [/Quota exceeded for [\w, ]*instances|servers is over limit/, "servers"],
  [/Quota exceeded for [\w, ]*cores|class:[VP]CPU is over limit/, "cores"],
  [/Quota exceeded for [\w, ]*ram|class:MEMORY_MB is over limit/, "memory"],
  [/VolumeLimitExceeded/, "volumes", 1],
  [/VolumeSizeExceedsAvailableQuota|any available weighted backend/, "storage"],
  [/OverQuota|Maximum number of ports exceeded/, "ports", 1],
  [/IpAddressGenerationFailure|No (more|fixed) IP addresses available/i, "addresses", 1],
];
const OTHER_QUOTA = /Quota exceeded|is over a limit for/i;
/** Extracts the requested amount, the usage and the limit from a quota error of Nova, Cinder or the unified limits. */
const FIGURES = [
  /Requested (?<wanted>\d+), but already used (?<used>\d+) of (?<limit>\d+)/,
  /Requested (?<wanted>\d+)G, quota is (?<limit>\d+)G and (?<used>\d+)G/,
  /over limit of (?<limit>\d+) due to current usage (?<used>\d+) and delta (?<wanted>\d+)/,
];

/** Nova gives this message both for an unknown zone and for a zone in which every host is disabled. */
export const ZONE_NOT_AVAILABLE = /The requested availability zone is not available/;

export class OpenStackError extends AnswerError {
  /** The service's own name for the error, such as `itemNotFound`. Undefined when the request never reached its handler. */
  readonly kind: string | undefined;

  /** `secrets` are values from the request that the response may echo. They are redacted from the message. */
  constructor(action: string, response: HttpResponse, ...secrets: (string | undefined)[]) {
    const { kind, reason } = envelopeOf(response);
    super(action, response, {
      cloud: "OpenStack",
      reason: reason && withoutEchoes(reason, secrets),
      requestID: response.headers["x-openstack-request-id"] ?? response.headers["x-compute-request-id"],
      verdict: verdictOf(response, reason),
    });
    this.kind = kind;
  }
}

/** Builds the error for a request that the cloud accepted, but whose server or volume then failed. */
export function buildFailure(what: string, reason: string): DriverError {
  return new DriverError(shortagesIn(reason) ?? "Internal", `${what}: ${withoutEchoes(reason, []).trim()}`);
}

/**
 * A `catch` handler that ignores "not found". Only the service's own 404 proves that something is gone, not a proxy's.
 */
export function ignoreGone(caught: unknown): undefined {
  if (!isGone(caught)) throw caught;
}

/** Whether the error means that this cloud does not offer the request, or does not allow it for this user. */
export function isWithheld(caught: unknown): boolean {
  return caught instanceof OpenStackError && (caught.status === 403 || (caught.status === 404 && !isGone(caught)));
}

/**
 * A `catch` handler for a request that refers to something just read, such as a page's marker. If that has been deleted
 * meanwhile, the error becomes `Aborted`, because repeating the call will work.
 */
export function asOvertaken(caught: unknown): never {
  const overtaken = isGone(caught) || (caught instanceof OpenStackError && /marker .* not found/i.test(caught.message));
  throw overtaken ? DriverError.from(caught).with({ verdict: "Aborted" }) : caught;
}

export function isTransient(response: HttpResponse): boolean {
  return isServerError(response) || isGatewayPage(response);
}

/**
 * Recognises the page that a restarting gateway can send with status 200. OpenStack itself sends non-JSON only with
 * 202.
 */
export function isGatewayPage({ status, text }: HttpResponse): boolean {
  return status === 200 && /^\s*[^\s{]/.test(text);
}

function isGone(caught: unknown): boolean {
  return (
    caught instanceof OpenStackError && caught.status === 404 && /^(item|[A-Z]\w+)NotFound$/.test(caught.kind ?? "")
  );
}

function verdictOf({ status }: HttpResponse, reason: string | undefined): Verdict | undefined {
  if (reason === undefined) return status === 404 ? "Internal" : undefined;
  if (status > 500) return undefined;
  if (reason.includes("Could not find Application Credential")) return "Unauthenticated";
  // A 500 with an explanation comes from a running service with a defect, which seldom passes within seconds. So it is
  // `Internal`, and not `Unavailable`.
  return shortagesIn(reason) ?? ({ 404: "InvalidArgument", 412: "Aborted", 500: "Internal" } as const)[status];
}

function shortagesIn(reason: string): Shortage[] | undefined {
  const rows = SHORTAGES.filter(([pattern]) => pattern.test(reason));
  if (rows.length === 0) return OTHER_QUOTA.test(reason) ? outOf("other") : undefined;
  const figures = rows.length === 1 ? FIGURES.map((one) => one.exec(reason)?.groups).find(Boolean) : undefined;
  const lack = figures && Number(figures.used) + Number(figures.wanted) - Number(figures.limit);
  return rows.flatMap(([, resource, amount = lack]) => outOf(resource, amount));
}

/**
 * Extracts the error's kind and message. Every service wraps them in a single top-level key. Only the error pages of
 * the services' web framework have `message` at the top level.
 */
function envelopeOf({ text }: HttpResponse): { kind?: string | undefined; reason?: string } {
  const body = parseJson(text);
  if (!isRecord(body)) return {};
  if (typeof body.message === "string") return { reason: body.message.replace(/<br \/>/g, " ").trim() };
  const [key, inner] = Object.entries(body)[0] ?? [];
  if (!isRecord(inner) || typeof inner.message !== "string") return {};
  // Nova and Cinder give this message for an unknown URL path. It does not show that the resource is gone.
  if (inner.message === "The resource could not be found.") return { reason: inner.message };
  if (key !== "NeutronError") return { kind: key, reason: inner.message };
  return { kind: String(inner.type), reason: `${inner.type}: ${inner.message}` };
}

/**
 * Redacts secrets from an error. Nova quotes a value that it rejects, whole or truncated, and that can be the user
 * data.
 */
function withoutEchoes(reason: string, secrets: readonly (string | undefined)[]): string {
  return secrets
    .reduce<string>((text, secret) => (secret ? text.replaceAll(secret, "(redacted)") : text), reason)
    .replace(/[A-Za-z0-9+/]{48,}={0,2}/g, "(redacted)");
}

/** The one table from Proxmox's answers to codes. Nearly every failure is a 500 or a failed task, so its text decides. */
import { STATUS_CODES } from "node:http";
import { type Code, DriverError } from "../../driver/errors.js";
import { type HttpResponse, TransportError } from "../../support/http/types.js";
import { isRecord, parseJson, valueAt } from "../../support/json.js";

export type Trouble =
  /** No such VM on that node. It may be on another. */
  | "absent"
  /** The VMID belongs to another guest. */
  | "taken"
  | "noMemory"
  | "noSpace"
  /** A lock or a worker was not to be had. Nothing was done, and the same request may work in a moment. */
  | "busy"
  /** The entry node could not connect to the node in the path. Nothing was done. */
  | "unreachable"
  /** The request may or may not have had its effect. */
  | "lost"
  | "refused";

export class ProxmoxError extends DriverError {
  readonly trouble: Trouble;

  constructor(trouble: Trouble, code: Code, message: string) {
    super(code, message, { reclaimable: trouble === "noSpace" });
    this.trouble = trouble;
  }

  override adding(clause: string): ProxmoxError {
    return new ProxmoxError(this.trouble, this.code, super.adding(clause).message);
  }
}

const BY_TEXT: [RegExp, Trouble, Code][] = [
  [/Configuration file '[^']*' does not exist|unable to find configuration file for VM/, "absent", "Aborted"],
  [/config file already exists|\.conf' failed: File exists|already exists on node/, "taken", "Aborted"],
  [/Cannot allocate memory|hugepage allocation failed/, "noMemory", "ResourceExhausted"],
  [/not enough free space|out of space|reached threshold|No space left on device/, "noSpace", "ResourceExhausted"],
  [/can't lock file|got lock request timeout|got no worker upid|checksum mismatch/, "busy", "Unavailable"],
  [/VM is locked|no quorum|is not online|unexpected status|interrupted by signal/, "refused", "Unavailable"],
  [/Permission check failed|only root can/, "refused", "PermissionDenied"],
  [
    /does not exist|is disabled|is not available on|not supported|does not support|can't (clone|upload|remove)|vcpus allowed/,
    "refused",
    "FailedPrecondition",
  ],
];

const BY_STATUS: Record<number, [Trouble, Code]> = {
  400: ["refused", "InvalidArgument"],
  401: ["refused", "Unauthenticated"],
  403: ["refused", "PermissionDenied"],
  408: ["lost", "Unavailable"],
  429: ["busy", "Unavailable"],
  501: ["refused", "Internal"],
  595: ["unreachable", "Unavailable"],
};

export function troubleOf(caught: unknown): Trouble | undefined {
  if (caught instanceof TransportError) return caught.failure === "lost" ? "lost" : undefined;
  return caught instanceof ProxmoxError ? caught.trouble : undefined;
}

/** For `catch`, where a dead node's share of the work can be left out. */
export function unlessUnreachable(caught: unknown): undefined {
  if (troubleOf(caught) !== "unreachable") throw caught;
}

/** `needs` names the request's privileges, for the 403s that do not. */
export function answerError(what: string, response: HttpResponse, needs?: string): ProxmoxError {
  const { status } = response;
  const reason = reasonOf(response);
  const [trouble, code] = classify(status, reason);
  const lead = status === 401 ? "Authentication failed: " : "";
  const hint = status === 403 && needs && !reason.includes("(") ? `; it needs ${needs}` : "";
  return new ProxmoxError(trouble, code, `${lead}${what} answered ${status}${reason && `: ${reason}`}${hint}`);
}

/** `exitStatus` often says only that a program failed, and a line of the log says why. */
export function taskError(what: string, exitStatus: string, log: string[]): ProxmoxError {
  const shortage = log.find((line) => byText(line)?.[1] === "ResourceExhausted");
  const cause = shortage ?? log.findLast((line) => !line.startsWith("TASK "));
  const [trouble, code] = byText(shortage ?? exitStatus) ?? ["refused", "Internal"];
  const detail = cause && !cause.includes(exitStatus) && (shortage || code === "Internal") ? ` (${cause})` : "";
  return new ProxmoxError(trouble, code, `${what} failed: ${exitStatus}${detail}`);
}

/** Whether a read that got this answer is worth repeating. */
export function isTransient(response: HttpResponse): boolean {
  if (response.status === 200) return false;
  const [, code] = classify(response.status, reasonOf(response));
  return code === "Unavailable" || (code === "Internal" && response.status === 500);
}

function classify(status: number, reason: string): [Trouble, Code] {
  if (status === 500 && reason) return byText(reason) ?? ["refused", "Internal"];
  return BY_STATUS[status] ?? (status >= 500 ? ["lost", "Unavailable"] : ["refused", "FailedPrecondition"]);
}

function byText(text: string): [Trouble, Code] | undefined {
  const rule = BY_TEXT.find(([pattern]) => pattern.test(text));
  return rule && [rule[1], rule[2]];
}

/** Before PVE 8.4 the reason is in the status line alone. A stock phrase says nothing, and can mislead Gardener. */
function reasonOf({ status, statusText, text }: HttpResponse): string {
  const body = parseJson(text);
  const message = valueAt(body, "message");
  const errors = valueAt(body, "errors");
  const phrase = statusText === STATUS_CODES[status] ? "" : statusText;
  const details = Object.entries(isRecord(errors) ? errors : {}).map(([key, why]) => `${key}: ${String(why).trim()}`);
  return [typeof message === "string" ? message.trim() : phrase, ...details].filter(Boolean).join(" ");
}

/**
 * Translates Proxmox's errors into MCM's error codes and into capacity shortages. Most failures are a 500 or a failed
 * task, so the message text decides.
 */
import { STATUS_CODES } from "node:http";
import { DriverError, outOf, type Verdict } from "../../kit/index.js";
import { isRateLimited, isServerError, RATE_LIMIT_REACHED } from "../../support/http/client.js";
import type { HttpResponse } from "../../support/http/types.js";
import { isRecord, parseJson, valueAt } from "../../support/json.js";

export type Trouble =
  /** No such VM on that node. It may be on another. */
  | "absent"
  /** The VMID belongs to another guest. */
  | "taken"
  /** Proxmox could not get a lock or a worker, or cannot see a new file yet. It did nothing, and a retry may work. */
  | "busy"
  /** The entry node could not connect to the node in the path. Nothing was done. */
  | "unreachable"
  | "refused";

/** An error in which Proxmox itself says that a request or its task has failed, so the outcome is known. */
export class ProxmoxError extends DriverError {
  readonly trouble: Trouble;

  constructor(trouble: Trouble, verdict: Verdict, message: string) {
    super(verdict, message);
    this.trouble = trouble;
  }
}

const BY_TEXT: [RegExp, Trouble, Verdict][] = [
  [/Configuration file '[^']*' does not exist|unable to find configuration file for VM/, "absent", "Aborted"],
  [/config file already exists|\.conf' failed: File exists|already exists on node/, "taken", "Aborted"],
  [/Cannot allocate memory|hugepage allocation failed/, "refused", outOf("hosts")],
  [
    /could not find a free device for|PCI device '[^']*' (already in use|is currently reserved)/,
    "refused",
    outOf("hosts"),
  ],
  [/not enough free space|out of space|reached threshold|No space left on device/, "refused", outOf("storage")],
  // The messages of LVM and ZFS for a disk that cannot grow.
  [/Insufficient free space|size is greater than available space/, "refused", outOf("storage")],
  [/can't lock file|got lock request timeout|start worker failed|checksum mismatch/, "busy", "Unavailable"],
  // On NFS, a node can miss for some seconds a disk or an ISO that another node has just made.
  [/volume '?\S*[:/](vm-\d+-disk|mcm-)\S* does not exist/, "busy", "Unavailable"],
  // The HA manager can start a VM one last time just as the VM is removed from HA. A repeated delete works.
  [/is running - destroy failed/, "refused", "Aborted"],
  [/VM is locked|no quorum|is not online|unexpected status|interrupted by signal/, "refused", "Unavailable"],
  [/Permission check failed|only root can/, "refused", "PermissionDenied"],
  [
    /does not exist|is disabled|is not available on|not supported|does not support|can't (clone|upload|remove)|vcpus allowed/,
    "refused",
    "FailedPrecondition",
  ],
];

const BY_STATUS: Record<number, [Trouble, Verdict]> = {
  400: ["refused", "InvalidArgument"],
  401: ["refused", "Unauthenticated"],
  403: ["refused", "PermissionDenied"],
  501: ["refused", "Internal"],
  595: ["unreachable", "Unavailable"],
};

export function troubleOf(caught: unknown): Trouble | undefined {
  return caught instanceof ProxmoxError ? caught.trouble : undefined;
}

/** A `catch` handler that ignores an unreachable node, for work that can skip such a node. */
export function unlessUnreachable(caught: unknown): undefined {
  if (troubleOf(caught) !== "unreachable") throw caught;
}

/** Builds the error for a failed request. `needs` names the request's privileges, in case a 403 does not name them. */
export function answerError(what: string, response: HttpResponse, needs?: string): DriverError {
  const { status } = response;
  const reason = reasonOf(response) || (isRateLimited(response) ? RATE_LIMIT_REACHED : "");
  const known = classify(response);
  const lead = status === 401 ? "Authentication failed: " : "";
  const hint = status === 403 && needs && !reason.includes("(") ? `; it needs ${needs}` : "";
  const message = `${lead}${what} answered ${status}${reason && `: ${reason}`}${hint}`;
  return known
    ? new ProxmoxError(...known, message)
    : new DriverError("Unavailable", message, { outcomeUnknown: true });
}

/**
 * Builds the error for a failed task. `exitStatus` often says only that a program failed, so this looks in the log too.
 */
export function taskError(what: string, exitStatus: string, log: string[]): ProxmoxError {
  const shortage = log.find((line) => Array.isArray(byText(line)?.[1]));
  const cause = shortage ?? log.findLast((line) => !line.startsWith("TASK "));
  const [trouble, code] = byText(shortage ?? exitStatus) ?? ["refused", "Internal"];
  const detail = cause && !cause.includes(exitStatus) && (shortage || code === "Internal") ? ` (${cause})` : "";
  return new ProxmoxError(trouble, code, `${what} failed: ${exitStatus}${detail}`);
}

/** Whether a read that got this response is worth retrying. */
export function isTransient(response: HttpResponse): boolean {
  if (response.status === 200) return false;
  const [, code] = classify(response) ?? [undefined, "Unavailable"];
  return code === "Unavailable" || (code === "Internal" && response.status === 500);
}

/** Returns undefined for a response that does not show whether the request ran, such as a gateway's error. */
function classify(response: HttpResponse): [Trouble, Verdict] | undefined {
  const reason = reasonOf(response);
  if (isRateLimited(response)) return ["busy", "Unavailable"];
  if (response.status === 500 && reason) return byText(reason) ?? ["refused", "Internal"];
  return BY_STATUS[response.status] ?? (isServerError(response) ? undefined : ["refused", "FailedPrecondition"]);
}

function byText(text: string): [Trouble, Verdict] | undefined {
  const rule = BY_TEXT.find(([pattern]) => pattern.test(text));
  return rule && [rule[1], rule[2]];
}

/**
 * Extracts the reason for an error. Before PVE 8.4 it is only in the status line. A standard HTTP phrase there is
 * dropped, because it adds nothing and can make Gardener misclassify the error.
 */
function reasonOf({ status, statusText, text }: HttpResponse): string {
  const body = parseJson(text);
  const message = valueAt(body, "message");
  const errors = valueAt(body, "errors");
  const phrase = statusText === STATUS_CODES[status] ? "" : statusText;
  const details = Object.entries(isRecord(errors) ? errors : {}).map(([key, why]) => `${key}: ${String(why).trim()}`);
  return [typeof message === "string" ? message.trim() : phrase, ...details].filter(Boolean).join(" ");
}

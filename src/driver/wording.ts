/** Words a message so that the programs which read it, MCM and Gardener, do not misread it. */
import type { Code } from "../kit/errors.js";
import type { Resource } from "../kit/parts.js";
import type { Cause } from "./hold-rules.js";
import { redact } from "./redact.js";

/** The message travels in a gRPC trailer, where percent-encoding can triple it, and peers cap trailers at 8 KiB. */
const MAX_BYTES = 2400;
/** MCM picks its next step by searching the status, our error text included, for these phrases. */
const STEP_PHRASES =
  /Set machine status to termination|Initiate node drain|Initiate VM deletion|Initiate node object deletion|Initiate machine object finalizer removal|Delete Volume Attachments|OutOfRange/g;
/** Gardener stops retrying a Shoot whose error matches one of these patterns. Each has a harmless replacement. */
const FINAL_TO_GARDENER: [RegExp, string][] = [
  [/There are not enough hosts available/gi, "Too few hosts are available"],
  [/Too many requests|RequestLimitExceeded|Throttling/gi, "rate limit"],
  [/conflict/gi, "clash"],
  [/(not)(found)/gi, "$1 $2"],
];

/** If an error matches this, Gardener tells the Shoot's owner that a quota is the cause. */
const QUOTA_TO_GARDENER =
  /Quota.*exceeded|exceeded quota|Quotas|Quota has been met|(?<!Request)LimitExceeded|Maximum number of ports exceeded|VolumeSizeExceedsAvailableQuota/i;
const LACKS: Partial<Record<Resource, string>> = { flavor: "no such flavor", other: "over a limit" };

export function isQuotaToGardener(message: string): boolean {
  return QUOTA_TO_GARDENER.test(message);
}

export function lackOf(resource: Resource): string {
  return LACKS[resource] ?? `out of ${resource}`;
}

/**
 * The message for a Machine that waits in a hold. It is short, because the controller logs it several times a minute.
 * It has no ID and no time, because the controller seldom rewrites a status and they would go out of date.
 */
export function waitingMessage({ shortages, isQuota }: Cause): string {
  const lacks = new Set(shortages.map(({ resource }) => lackOf(resource)));
  if (isQuota) lacks.add("quota exceeded");
  return `waiting for room${lacks.size > 0 ? ": " : ""}${[...lacks].join(", ")}`;
}

/** Rewords an error that may pass, so that Gardener does not take it for final. InvalidArgument really is final. */
export function wordedForGardener(code: Code, message: string): string {
  if (code === "InvalidArgument") return message;
  return FINAL_TO_GARDENER.reduce((text, [from, to]) => text.replace(from, to), message);
}

export function safeMessage(message: string, secrets: readonly Buffer[]): string {
  const text = redact(message, secrets)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(STEP_PHRASES, (phrase) => phrase.toLowerCase());
  // The round trip replaces half a surrogate pair, on which gRPC's encoding of the trailer would throw.
  const bytes = Buffer.from(text);
  return balanceBrackets(bytes.subarray(0, MAX_BYTES).toString() + (bytes.length > MAX_BYTES ? "..." : ""));
}

/** Replaces each unmatched square bracket with a round one, because MCM finds the error code by matching them. */
function balanceBrackets(text: string): string {
  const characters = [...text];
  const open: number[] = [];
  for (const [index, character] of characters.entries()) {
    if (character === "[") open.push(index);
    else if (character === "]" && open.pop() === undefined) characters[index] = ")";
  }
  for (const index of open) characters[index] = "(";
  return characters.join("");
}

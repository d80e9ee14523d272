/** Checks that errors, logs and metrics hold no secret, and that MCM and Gardener read errors correctly. */
import { expect } from "vitest";
import type { Harness } from "./harness.js";

/**
 * Gardener searches a Machine's error, code name included, for these. A match ends the retries of the whole Shoot.
 * From pkg/apis/openstack/helper/error_codes.go of gardener-extension-provider-openstack.
 */
const FINAL: Record<string, RegExp> = {
  unauthenticated: /Authentication failed|Could not find Application Credential|invalid character|cannot fetch token/i,
  unauthorized: /Unauthorized|not authorized|PolicyNotAuthorized|AccessDenied|invalid_grant|invalid_client/i,
  quota: /Quota.*exceeded|exceeded quota|Quotas|Quota has been met|(?<!Request)LimitExceeded|ExceedsAvailableQuota/i,
  rateLimits: /Too many requests|Throttling|RequestLimitExceeded/i,
  dependencies: /Conflict|There are not enough hosts available|timeout while waiting for state|already busy for/i,
  configuration: /notFound|Invalid value|Policy doesn't allow|overlaps with cidr|violates constraint/i,
};

/** The final error classes that Gardener would give this failure. */
export function finalClassesOf({ code, message }: { code: string; message: string }): string[] {
  const text = `machine codes error: code = [${code}] message = [${message}]`;
  return Object.entries(FINAL).flatMap(([name, pattern]) => (pattern.test(text) ? [name] : []));
}

export function expectSafeOutput(harness: Harness, errors: Error[], otherOutput: string[]): void {
  const messages = errors.map(({ message }) => message);
  // The controller finds the code by matching brackets.
  expect(messages.filter(hasLoneBracket), "errors with unbalanced brackets").toEqual([]);

  const { userData = "" } = harness.machineClass.secret;
  const [longestLine = ""] = userData.split("\n").sort((a, b) => b.length - a.length);
  const secrets = [...harness.confidential, longestLine.trim(), Buffer.from(userData).toString("base64").slice(0, 40)];
  const forms = secrets.filter(Boolean).flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  const leaks = [...messages, ...otherOutput].filter((text) => forms.some((form) => text.includes(form)));
  expect(leaks, "output that shows a secret").toEqual([]);
}

function hasLoneBracket(text: string): boolean {
  let depth = 0;
  for (const character of text) {
    if (character === "[") depth++;
    if (character === "]" && --depth < 0) return true;
  }
  return depth > 0;
}

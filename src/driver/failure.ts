/** What the caller and the log are told of a call that failed. */
import type { DriverError } from "../kit/errors.js";
import type { Log } from "../kit/provider.js";
import type { LoadedProvider } from "./providers.js";
import { readableStack } from "./stack.js";
import { safeMessage, wordedForGardener } from "./wording.js";

/** The values of a Secret that nothing may repeat. */
export function secretsOf(provider: LoadedProvider | undefined, secret: Record<string, Buffer> = {}): Buffer[] {
  return ["userData", ...(provider?.module.confidentialKeys ?? [])].flatMap((key) => secret[key] ?? []);
}

/** All that may leave the driver. */
export function forCaller(error: DriverError, secrets: Buffer[]): DriverError {
  const message = wordedForGardener(error.code, safeMessage(error.message, secrets));
  return error.with({ message, unexpected: undefined });
}

export function logFailure(log: Log, error: DriverError, secrets: Buffer[]): void {
  const { code, shortages, kept, unexpected } = error;
  const details = {
    ...(shortages.length > 0 && { shortages }),
    ...(kept.length > 0 && { kept }),
    ...(unexpected && { stack: readableStack(unexpected, secrets) }),
  };
  log[unexpected ? "error" : "warn"]({ code, ...details }, forCaller(error, secrets).message);
}

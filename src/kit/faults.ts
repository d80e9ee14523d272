/** Errors in a user's input, reported field by field. The code calls one invalid field a fault. */
import { brand } from "../support/brand.js";
import { DriverError } from "./errors.js";

/**
 * The path of a field in the user's input, such as `["providerSpec", "spec", "region"]`. It starts with `provider`,
 * `providerSpec`, `metadata`, `secret` or `machine`.
 */
export type FieldPath = readonly (string | number)[];

/** One invalid field in the user's input. The message says what is allowed, and must never show a Secret's value. */
export interface Fault {
  path: FieldPath;
  message: string;
}

/** An error message names at most this many invalid fields, and counts the rest. */
export const MAX_FAULTS = 20;
/** A little below the length at which the driver cuts a message, so that the count at the end is not cut off. */
const MAX_MESSAGE_BYTES = 2200;
/** A longer key is not quoted, because it would push the explanation out of the message. */
const MAX_KEY_LENGTH = 512;

/** An error with the code InvalidArgument that reports one or more invalid fields in a single message. */
export class InvalidInput extends DriverError {
  /** All invalid fields, including those that the message only counts. */
  readonly faults: readonly Fault[];

  constructor(faults: readonly Fault[]) {
    super("InvalidArgument", formatFaults(faults));
    this.faults = faults;
  }
}

brand(InvalidInput, "InvalidInput");

/** Makes the error for one invalid field. Write `message` to follow the field's path, as in "must not be empty". */
export function invalidField(path: FieldPath, message: string): InvalidInput {
  return new InvalidInput([{ path, message }]);
}

/** Throws one `InvalidInput` for all of `faults`. Does nothing if there are none. */
export function refuseFaults(faults: readonly Fault[]): void {
  if (faults.length > 0) throw new InvalidInput(faults);
}

/** Formats an invalid field as text, such as "providerSpec.disks[0].size: must be a number". */
export function formatFault({ path, message }: Fault): string {
  return `${formatPath(path)}: ${message}`;
}

export function formatPath(path: FieldPath): string {
  const steps = path.map((key, index) => {
    if (typeof key === "number") return `[${key}]`;
    return (index > 0 ? "." : "") + (key.length > MAX_KEY_LENGTH ? `(a key of ${key.length} characters)` : key);
  });
  return steps.join("");
}

export function moreFaults(count: number): string {
  return `and ${count} more ${count === 1 ? "fault" : "faults"}`;
}

function formatFaults(faults: readonly Fault[]): string {
  const named = faults.slice(0, MAX_FAULTS).map(formatFault);
  while (named.length > 1 && Buffer.byteLength(named.join("; ")) > MAX_MESSAGE_BYTES) named.pop();
  return [...named, ...(faults.length > named.length ? [moreFaults(faults.length - named.length)] : [])].join("; ");
}

/** What is wrong with a user's input, field by field. */
import { brand } from "../support/brand.js";
import { DriverError } from "./errors.js";

/** Starts with `provider`, `providerSpec`, `metadata`, `secret` or `machine`: `["providerSpec", "spec", "region"]`. */
export type FieldPath = readonly (string | number)[];

/** One wrong field. The message says what is allowed, and never shows a Secret's value. */
export interface Fault {
  path: FieldPath;
  message: string;
}

/** A refusal names so many faults, and counts the rest. */
export const MAX_FAULTS = 20;
/** The driver cuts a message that is a little longer, and the count at its end must stay. */
const MAX_MESSAGE_BYTES = 2200;
/** A longer key would push what is wrong with it out of the message. */
const MAX_KEY_LENGTH = 512;

/** One InvalidArgument for all the faults. */
export class InvalidInput extends DriverError {
  readonly faults: readonly Fault[];

  constructor(faults: readonly Fault[]) {
    super("InvalidArgument", formatFaults(faults));
    this.faults = faults;
  }
}

brand(InvalidInput, "InvalidInput");

export function invalidField(path: FieldPath, message: string): InvalidInput {
  return new InvalidInput([{ path, message }]);
}

export function refuseFaults(faults: readonly Fault[]): void {
  if (faults.length > 0) throw new InvalidInput(faults);
}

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

/** What is wrong with a user's input, field by field. */
import { DriverError } from "./errors.js";

/** Starts with `provider`, `providerSpec`, `metadata`, `secret` or `machine`: `["providerSpec", "spec", "region"]`. */
export type FieldPath = readonly (string | number)[];

/** One wrong field. The message says what is allowed, and never shows a Secret's value. */
export interface Fault {
  path: FieldPath;
  message: string;
}

/** One InvalidArgument that names every fault. */
export class InvalidInput extends DriverError {
  readonly faults: readonly Fault[];

  constructor(faults: readonly Fault[]) {
    super("InvalidArgument", faults.map(formatFault).join("; "));
    this.faults = faults;
  }
}

export function invalidField(path: FieldPath, message: string): InvalidInput {
  return new InvalidInput([{ path, message }]);
}

export function refuseFaults(faults: readonly Fault[]): void {
  if (faults.length > 0) throw new InvalidInput(faults);
}

/** For a cloud that takes shorter names than Kubernetes does. `why` completes the message. */
export function nameLengthFaults(
  object: "machine" | "machineClass",
  name: string,
  limit: number,
  why: string,
): Fault[] {
  return name.length > limit
    ? [{ path: [object, "name"], message: `must be at most ${limit} characters, ${why}` }]
    : [];
}

export function formatFault({ path, message }: Fault): string {
  return `${formatPath(path)}: ${message}`;
}

export function formatPath(path: FieldPath): string {
  return path.map((key, index) => (typeof key === "number" ? `[${key}]` : index > 0 ? `.${key}` : key)).join("");
}

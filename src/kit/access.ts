import type { FieldPath } from "./faults.js";

/** A value that is in force. It is shown, so it holds no secret. */
export interface Sourced {
  value: string;
  /** A field of the class or the Secret, or the name of a variable or a flag. Empty for a default. */
  from: FieldPath;
}

/** Where a class's calls go, and as whom. */
export interface Access {
  endpoint: Sourced;
  login: Sourced;
}

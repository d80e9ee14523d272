import type { FieldPath } from "./faults.js";

/** A setting's effective value, and where it came from. `mcm-driver check` prints it, so it must hold no secret. */
export interface Sourced {
  value: string;
  /** The field of the MachineClass or the Secret, or the name of the variable or flag. Empty for a default. */
  from: FieldPath;
}

/** The endpoint that a MachineClass's calls go to, and the user that they run as. `mcm-driver check` prints both. */
export interface Access {
  endpoint: Sourced;
  /** The name of the user or account, never its password or token. */
  login: Sourced;
}

/** What a provider adds to its list for `mcm-driver audit`. */
import type { Part } from "./parts.js";

/**
 * A cloud resource with the extra details that only `mcm-driver audit` shows. These details do not decide what the
 * audit expects MCM's orphan collector to try to delete: that follows from `listMachines` and `previewDeletion` alone.
 */
export interface AuditedPart extends Part {
  /** Why the cloud would reject any request to delete the resource, such as "it has snapshots". */
  undeletable?: string | undefined;
  /** Commands of the cloud's own CLI that show the resource. Each command is an array of its arguments. */
  inspect?: string[][];
  /** The command of the cloud's own CLI that deletes the resource. Give it only if nothing uses the resource. */
  remove?: string[] | undefined;
}

/** What a provider's `audit` function adds to the result of `listMachines`, for `mcm-driver audit`. */
export interface Audit {
  /**
   * More resources, or more details of those in the listing. An entry with the kind and ID of a listed resource is
   * merged into that resource. Set `stays` only on a resource that has no server.
   */
  parts: AuditedPart[];
  /** One message for each thing that the audit could not read. */
  warnings?: string[];
}

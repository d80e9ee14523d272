/** What a provider adds to its list for `mcm-driver audit`. The list and the previews alone say what is swept. */
import type { Part } from "./parts.js";

export interface AuditedPart extends Part {
  /** Why the cloud would refuse a delete, whoever asks. Completes "it stays: …". */
  undeletable?: string | undefined;
  /** The cloud's own commands, each as its words: those that show the part, and the one that deletes it. */
  inspect?: string[][];
  /** Only for a part that nothing uses. */
  remove?: string[] | undefined;
}

export interface Audit {
  /** One that the list has too, by kind and ID, adds its fields to that. One that `stays` has no server. */
  parts: AuditedPart[];
  /** What could not be looked at. */
  warnings?: string[];
}

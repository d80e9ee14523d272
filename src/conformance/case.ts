import type { Capability } from "./harness.js";
import type { Rig } from "./rig.js";

/** One promise. Afterwards its machines are deleted, and the cloud is searched for leftovers. */
export interface Case {
  title: string;
  /** A backend that lacks one of these skips the case. */
  needs?: Capability[];
  /** It changes what a whole cloud does, so on a shared one it runs alone. */
  turnsKnob?: boolean;
  run(rig: Rig): Promise<void>;
}

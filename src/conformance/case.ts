import type { Capability } from "./harness.js";
import type { Rig } from "./rig.js";

/** One test. Afterwards its machines are deleted, and the cloud is searched for leaked resources. */
export interface Case {
  title: string;
  /** A backend that lacks one of these skips the case. */
  needs?: Capability[];
  /** The case changes the behaviour of the whole cloud, so on a shared cloud it runs alone. */
  turnsKnob?: boolean;
  run(rig: Rig): Promise<void>;
}

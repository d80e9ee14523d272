import type { MachineCall } from "../kit/provider.js";
import type { Count } from "./class-metrics.js";
import type { LoadedProvider } from "./providers.js";

/** A provider call about one Machine, together with the facts about it that only the driver needs. */
export interface Dispatch {
  provider: LoadedProvider;
  call: MachineCall;
  /** The Machine's `objectKey`. */
  key: string;
  count: Count;
  zone: string;
  /** Those of the class's annotations that are meant for this driver. */
  classAnnotations: Readonly<Record<string, string>>;
  createdAt: number | undefined;
  deleting: boolean;
  /** `phase` and `errorCode` are from the Machine's status. */
  phase: string;
  errorCode: string;
}

import type { MachineCall } from "../kit/provider.js";
import type { Count } from "./class-metrics.js";
import type { LoadedProvider } from "./providers.js";

/** A call for one Machine on its way to a provider, with what only the driver needs to know of it. */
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
  /** These two are from the Machine's status. */
  phase: string;
  errorCode: string;
}

import type { MachineCall } from "../kit/provider.js";
import type { LoadedProvider } from "./providers.js";

/** A call for one Machine on its way to a provider, with what only the driver needs to know of it. */
export interface Dispatch {
  provider: LoadedProvider;
  call: MachineCall;
  /** The Machine's `machineKey`. */
  key: string;
  zone: string;
  createdAt: number | undefined;
  deleting: boolean;
}

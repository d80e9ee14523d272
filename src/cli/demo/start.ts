import type { Simulator, SimulatorOptions, StartSimulator } from "../../simulators/shared/simulator.js";
import { simulators } from "../registry.js";
import { chooseProvider, reasonOf } from "../usage.js";

/** Starts the simulator of the provider that the user typed. */
export async function startSimulator(provider: string, options: SimulatorOptions): Promise<Simulator> {
  const load = simulators[chooseProvider(provider, Object.keys(simulators))] as () => Promise<StartSimulator>;
  const start = await load();
  return start(options).catch((caught: unknown) => {
    throw new Error(`cannot start the simulator on 127.0.0.1:${options.port ?? 0}: ${reasonOf(caught)}`);
  });
}

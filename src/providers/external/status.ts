import type { MachineCall, MachineStatus } from "../../driver/provider.js";
import { describeInstance } from "./answer.js";

/** Only the service could say more, and the protocol has no way to ask it. The Node's health shows a lost instance. */
export function getMachineStatus({ machine }: MachineCall): MachineStatus {
  if (!machine.providerID) return { state: "unfinished", reason: "it has no provider ID yet" };
  return { state: "finished", ...describeInstance(machine, machine.providerID) };
}

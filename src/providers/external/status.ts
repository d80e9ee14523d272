import { DriverError } from "../../driver/errors.js";
import type { MachineCall, MachineStatus } from "../../driver/provider.js";
import { describeInstance } from "./answer.js";
import type { Secrets } from "./api/secrets.js";
import { requestName, WITHDRAWN } from "./ownership.js";
import { restoredSecret } from "./request.js";

/** Only the service could say more, and the protocol has no way to ask it. The Node's health shows a lost instance. */
export async function getMachineStatus(open: () => Secrets, call: MachineCall): Promise<MachineStatus> {
  const { machine } = call;
  if (!machine.providerID) return { state: "unfinished", reason: "it has no provider ID yet" };
  if (machine.uid && !machine.annotations[WITHDRAWN]) await restoreIfLost(open, call);
  return { state: "finished", ...describeInstance(machine, machine.providerID) };
}

/**
 * After a move of the control plane, this is the one call that a running Machine gets. A failure must not make that
 * Machine look broken, and its deletion tries again.
 */
async function restoreIfLost(open: () => Secrets, call: MachineCall): Promise<void> {
  try {
    const secrets = open();
    if (await secrets.get(requestName(call))) return;
    await secrets.create(restoredSecret(call));
    call.progress(`restored the lost ${secrets.describe(requestName(call))}`);
  } catch (caught) {
    call.signal.throwIfAborted();
    call.log.warn({ code: DriverError.from(caught).code }, "could not make sure that the Machine has its request");
  }
}

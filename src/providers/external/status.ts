import { DriverError, type MachineStatus } from "../../kit/index.js";
import { describeInstance } from "./answer.js";
import { type MachineContext, secretsOf } from "./context.js";
import { requestName, WITHDRAWN } from "./ownership.js";
import { restoredSecret } from "./request.js";

/** Only the service could say more, and the protocol has no way to ask it. The Node's health shows a lost instance. */
export async function getMachineStatus(context: MachineContext): Promise<MachineStatus> {
  const { machine } = context;
  if (!machine.providerID) return { state: "unfinished", reason: "it has no provider ID yet" };
  if (machine.uid && !machine.annotations[WITHDRAWN]) await restoreIfLost(context);
  return { state: "finished", ...describeInstance(machine, machine.providerID) };
}

/**
 * After a move of the control plane, this is the one call that a running Machine gets. A failure must not make that
 * Machine look broken, and its deletion tries again.
 */
async function restoreIfLost(context: MachineContext): Promise<void> {
  try {
    const secrets = secretsOf(context);
    if (await secrets.get(requestName(context))) return;
    await secrets.create(restoredSecret(context));
    context.progress(`restored the lost ${secrets.describe(requestName(context))}`);
  } catch (caught) {
    context.signal.throwIfAborted();
    context.log.warn({ code: DriverError.from(caught).code }, "could not make sure that the Machine has its request");
  }
}

import { DriverError, type MachineStatus } from "../../kit/index.js";
import { describeInstance } from "./answer.js";
import { type MachineContext, secretsOf } from "./context.js";
import { requestName, WITHDRAWN } from "./ownership.js";
import { restoredSecret } from "./request.js";

/**
 * Any Machine with a provider ID counts as fully provisioned, because the protocol has no way to ask the service about
 * an instance. MCM notices a lost instance from its Node's health.
 */
export async function getMachineStatus(context: MachineContext): Promise<MachineStatus> {
  const { machine } = context;
  if (!machine.providerID) return { state: "unfinished", reason: "it has no provider ID yet" };
  if (machine.uid && !machine.annotations[WITHDRAWN]) await restoreIfLost(context);
  return { state: "finished", ...describeInstance(machine, machine.providerID) };
}

/**
 * Creates the request again if it is missing. After a control plane migration, a status call is the only call that a
 * running Machine gets. A failure here is only logged, so that the Machine does not look broken; its deletion tries
 * again.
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

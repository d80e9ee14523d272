import { DriverError } from "../../driver/errors.js";
import type { MachineCall, MachineInfo } from "../../driver/provider.js";
import { invalidInput } from "../../driver/validation.js";
import { readAnswer } from "./answer.js";
import type { Request, Secrets } from "./api/secrets.js";
import { KubernetesError } from "./errors.js";
import { DESTROY, machineNameOf, PROVIDER_ID, recordedID, requestName } from "./ownership.js";
import { isForThisMachine, isUpToDate, requestSecret } from "./request.js";
import { markForDestruction, removeRequest } from "./withdraw.js";

/** Never waits: a service can take an hour, and the controller brings the Machine's new annotations every 5 s. */
export async function createMachine(secrets: Secrets, call: MachineCall): Promise<MachineInfo> {
  if (!call.machine.uid) {
    const message = "is required: the service answers on a Machine object, so create one with kubectl";
    throw invalidInput([{ path: ["machine", "uid"], message }]);
  }
  const request = await ensureRequest(secrets, call);
  const where = secrets.describe(request.name);
  const answer = readAnswer(call.machine);
  if (answer instanceof DriverError) throw answer;
  // Without a claim, the answer may be to an earlier request, and no delete would wait for the service.
  if (request.finalizers.length === 0) {
    throw new DriverError("Unavailable", `waiting for a service to claim ${where} with a finalizer`);
  }
  if (!answer) {
    throw new DriverError("Unavailable", `${request.finalizers.join(", ")} has claimed ${where}, and not answered yet`);
  }
  await recordID(secrets, request, answer.providerID);
  return answer;
}

async function ensureRequest(secrets: Secrets, call: MachineCall): Promise<Request> {
  const request = (await secrets.get(requestName(call))) ?? (await publish(secrets, call));
  if (machineNameOf(request, call.machine.namespace) !== call.machine.name) {
    throw new DriverError("FailedPrecondition", `${secrets.describe(request.name)} exists, and is not a request`);
  }
  if (request.annotations[DESTROY] || !isForThisMachine(request, call)) {
    // The orphan collector spares it, since a Machine of that name is being created.
    await removeRequest(secrets, await markForDestruction(secrets, request));
    throw new DriverError("Unavailable", `an earlier ${secrets.describe(request.name)} had to go first`);
  }
  if (request.terminating) {
    const message = `somebody else is deleting ${secrets.describe(request.name)}, which is published again once it has gone`;
    throw new DriverError("Unavailable", message);
  }
  // The class or the bootstrap token can change while the service has not begun.
  return recordedID(request) || isUpToDate(request, call) ? request : secrets.patch(request, requestSecret(call));
}

async function publish(secrets: Secrets, call: MachineCall): Promise<Request> {
  call.progress(`publishing ${secrets.describe(requestName(call))}`);
  try {
    return await secrets.create(requestSecret(call));
  } catch (caught) {
    // The name is taken by an earlier sending of this same request, whose answer was lost.
    const landed = caught instanceof KubernetesError && caught.outdated && (await secrets.get(requestName(call)));
    if (!landed) throw caught;
    return landed;
  }
}

/**
 * The list must know the ID before the Machine does, or the orphan collector would take the request for a stray.
 * The user data has served its purpose then.
 */
async function recordID(secrets: Secrets, request: Request, providerID: string): Promise<void> {
  const recorded = recordedID(request);
  if (recorded && recorded !== providerID) {
    const where = secrets.describe(request.name);
    throw new DriverError("InvalidArgument", `annotation ${PROVIDER_ID}: must stay as ${where} has recorded it`);
  }
  if (recorded && !("userData" in request.data)) return;
  await secrets.patch(request, { metadata: { annotations: { [PROVIDER_ID]: providerID } }, data: { userData: null } });
}

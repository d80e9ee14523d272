import { DriverError, invalidField, type MachineInfo, writeOnce } from "../../kit/index.js";
import { readAnswer } from "./answer.js";
import type { Request, Secrets } from "./api/secrets.js";
import { type MachineContext, secretsOf } from "./context.js";
import { KubernetesError } from "./errors.js";
import { DESTROY, machineNameOf, PROVIDER_ID, recordedID, requestName } from "./ownership.js";
import { requestPart } from "./parts.js";
import { isForThisMachine, isUpToDate, requestSecret } from "./request.js";
import { markForDestruction, removeRequest } from "./withdraw.js";

/**
 * Publishes the request, and returns the service's answer if there is one. It never waits: a service can take an hour,
 * and the controller calls again every 5 s with the Machine's current annotations.
 */
export async function createMachine(context: MachineContext): Promise<MachineInfo> {
  const secrets = secretsOf(context);
  if (!context.machine.uid) {
    const message = "is required: the service answers on a Machine object, so create one with kubectl";
    throw invalidField(["machine", "uid"], message);
  }
  const request = await ensureRequest(secrets, context);
  const where = secrets.describe(request.name);
  const answer = readAnswer(context.machine);
  if (answer instanceof DriverError) throw answer.with({ kept: [requestPart(request)] });
  // The service must first claim the request with a finalizer. Otherwise the answer may be to an earlier request, and a
  // delete would not wait for the service.
  if (request.finalizers.length === 0) {
    throw new DriverError("Unavailable", `waiting for a service to claim ${where} with a finalizer`);
  }
  if (!answer) {
    throw new DriverError("Unavailable", `${request.finalizers.join(", ")} has claimed ${where}, and not answered yet`);
  }
  await recordID(secrets, request, answer.providerID);
  return answer;
}

async function ensureRequest(secrets: Secrets, context: MachineContext): Promise<Request> {
  const request = (await secrets.get(requestName(context))) ?? (await publish(secrets, context));
  if (machineNameOf(request, context.machine.namespace) !== context.machine.name) {
    throw new DriverError("FailedPrecondition", `${secrets.describe(request.name)} exists, and is not a request`);
  }
  if (request.annotations[DESTROY] || !isForThisMachine(request, context)) {
    // This request is obsolete. Remove it here, because the orphan collector skips it while a Machine of that name is
    // being created.
    await removeRequest(secrets, await markForDestruction(secrets, request));
    throw new DriverError("Unavailable", `an earlier ${secrets.describe(request.name)} had to go first`);
  }
  if (request.terminating) {
    const message = `somebody else is deleting ${secrets.describe(request.name)}, which is published again once it has gone`;
    throw new DriverError("Unavailable", message);
  }
  // Until the request is answered, keep it up to date, because the class or the bootstrap token can change.
  return recordedID(request) || isUpToDate(request, context) ? request : secrets.patch(request, requestSecret(context));
}

async function publish(secrets: Secrets, context: MachineContext): Promise<Request> {
  context.progress(`publishing ${secrets.describe(requestName(context))}`);
  const request = await writeOnce(context, {
    send: () => secrets.create(requestSecret(context)),
    find: () => secrets.get(requestName(context)),
    // A name conflict can mean that an earlier try of this same create succeeded, and its response was lost.
    mayBeDone: (caught) => caught instanceof KubernetesError && caught.outdated,
  });
  context.made("request");
  return request;
}

/**
 * Copies the provider ID onto the request, and removes the user data, which is no longer needed. ListMachines must
 * report the ID before the Machine has it, or the orphan collector would delete the request as an orphan.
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

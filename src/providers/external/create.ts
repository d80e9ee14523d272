import { DriverError, invalidField, type MachineInfo, writeOnce } from "../../kit/index.js";
import { readAnswer } from "./answer.js";
import type { Request, Secrets } from "./api/secrets.js";
import { type MachineContext, secretsOf } from "./context.js";
import { KubernetesError } from "./errors.js";
import { DESTROY, machineNameOf, PROVIDER_ID, recordedID, requestName } from "./ownership.js";
import { requestPart } from "./parts.js";
import { isForThisMachine, isUpToDate, requestSecret } from "./request.js";
import { markForDestruction, removeRequest } from "./withdraw.js";

/** Never waits: a service can take an hour, and the controller brings the Machine's new annotations every 5 s. */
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

async function ensureRequest(secrets: Secrets, context: MachineContext): Promise<Request> {
  const request = (await secrets.get(requestName(context))) ?? (await publish(secrets, context));
  if (machineNameOf(request, context.machine.namespace) !== context.machine.name) {
    throw new DriverError("FailedPrecondition", `${secrets.describe(request.name)} exists, and is not a request`);
  }
  if (request.annotations[DESTROY] || !isForThisMachine(request, context)) {
    // The orphan collector spares it, since a Machine of that name is being created.
    await removeRequest(secrets, await markForDestruction(secrets, request));
    throw new DriverError("Unavailable", `an earlier ${secrets.describe(request.name)} had to go first`);
  }
  if (request.terminating) {
    const message = `somebody else is deleting ${secrets.describe(request.name)}, which is published again once it has gone`;
    throw new DriverError("Unavailable", message);
  }
  // The class or the bootstrap token can change while the service has not begun.
  return recordedID(request) || isUpToDate(request, context) ? request : secrets.patch(request, requestSecret(context));
}

async function publish(secrets: Secrets, context: MachineContext): Promise<Request> {
  context.progress(`publishing ${secrets.describe(requestName(context))}`);
  const request = await writeOnce(context, {
    send: () => secrets.create(requestSecret(context)),
    find: () => secrets.get(requestName(context)),
    // The name is taken by an earlier sending of this same request, whose answer was lost.
    mayBeDone: (caught) => caught instanceof KubernetesError && caught.outdated,
  });
  context.made("request");
  return request;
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

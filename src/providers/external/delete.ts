import { type DeletionReport, DriverError, parseOrRefuse } from "../../kit/index.js";
import { providerIDSchema } from "./answer.js";
import type { Request } from "./api/secrets.js";
import { type MachineContext, machinesOf, secretsOf } from "./context.js";
import { DESTROY, listedID, machineNameOf, recordedID, requestName, WITHDRAWN } from "./ownership.js";
import { requestPart } from "./parts.js";
import { isForThisMachine, restoredSecret } from "./request.js";
import { markForDestruction, removeRequest } from "./withdraw.js";

/**
 * The controller calls this after draining the Node. If an instance exists, the call succeeds only once the service has
 * been told to destroy it, or a person has confirmed that they did so by hand.
 */
export async function deleteMachine(context: MachineContext): Promise<DeletionReport> {
  const secrets = secretsOf(context);
  const { machine } = context;
  const { request, isNameFree } = await findRequest(context);
  const hasInstance = machine.uid !== "" && machine.providerID !== "";
  const isUnheard = request ? isUnclaimed(request) : hasInstance;
  if (isUnheard && !(await isWithdrawn(context))) {
    if (isNameFree) await secrets.create(restoredSecret(context));
    throw unheard(context, request !== undefined || isNameFree);
  }
  if (request) {
    const marked = await markForDestruction(secrets, request);
    // Once the request is gone, only this annotation distinguishes a completed deletion from a lost request.
    if (hasInstance && !machine.annotations[WITHDRAWN])
      await machinesOf(context).annotate(machine, { [WITHDRAWN]: "true" });
    await removeRequest(secrets, marked);
  }
  return reportOf(request);
}

export async function previewDeletion(context: MachineContext): Promise<DeletionReport> {
  const { request } = await findRequest(context);
  if (request && isUnclaimed(request) && !(await isWithdrawn(context))) throw unheard(context, true);
  return reportOf(request);
}

async function findRequest(context: MachineContext): Promise<{ request?: Request; isNameFree: boolean }> {
  const { name, namespace, providerID } = context.machine;
  if (providerID) parseOrRefuse(providerIDSchema, providerID, ["machine", "providerID"]);
  const request = await secretsOf(context).get(requestName(context));
  if (!request || machineNameOf(request, namespace) !== name) return { isNameFree: !request };
  // The orphan collector's ID can be stale. A placeholder ID must not delete a request that has been answered since.
  const isMeant = !providerID || isForThisMachine(request, context) || providerID === listedID(request);
  return { ...(isMeant && { request }), isNameFree: false };
}

/**
 * Whether the request has an instance but no finalizer, so that deleting it would remove it before any service noticed.
 */
function isUnclaimed(request: Request): boolean {
  return recordedID(request) !== undefined && request.finalizers.length === 0 && !request.annotations[DESTROY];
}

async function isWithdrawn(context: MachineContext): Promise<boolean> {
  const { machine } = context;
  return (
    machine.uid !== "" &&
    Boolean(machine.annotations[WITHDRAWN] || (await machinesOf(context).annotations(machine))[WITHDRAWN])
  );
}

function unheard(context: MachineContext, mayBeClaimed: boolean): DriverError {
  const secrets = secretsOf(context);
  const { namespace, name, uid } = context.machine;
  const secret = secrets.describe(requestName(context));
  const now = mayBeClaimed ? `waiting for one to claim ${secret}` : `its request is lost, and ${secret} is another's`;
  const letGo = uid
    ? `kubectl annotate machine -n ${namespace} ${name} ${WITHDRAWN}=true`
    : `kubectl delete secret -n ${secrets.namespace} ${requestName(context)}`;
  return new DriverError(
    mayBeClaimed ? "Unavailable" : "FailedPrecondition",
    `no service has been told to destroy the instance: ${now}. To let it go by hand, destroy it yourself and run: ${letGo}`,
  );
}

function reportOf(request: Request | undefined): DeletionReport {
  return { parts: request ? [requestPart(request)] : [] };
}

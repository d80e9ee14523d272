import { DriverError } from "../../driver/errors.js";
import type { Deletion, DeletionReport, MachineCall } from "../../driver/provider.js";
import { parseOrRefuse } from "../../driver/validation.js";
import { providerIDSchema } from "./answer.js";
import type { Control } from "./api/machines.js";
import type { Request } from "./api/secrets.js";
import { DESTROY, listedID, machineNameOf, recordedID, requestName, WITHDRAWN } from "./ownership.js";
import { isForThisMachine, restoredSecret } from "./request.js";
import { markForDestruction, removeRequest } from "./withdraw.js";

/** The controller calls this after the drain. It succeeds only if the service has heard, or a person has stood in. */
export async function deleteMachine(control: Control, call: MachineCall): Promise<Deletion> {
  const { secrets, machines } = control;
  const { machine } = call;
  const { request, isNameFree } = await findRequest(control, call);
  const hasInstance = machine.uid !== "" && machine.providerID !== "";
  const isUnheard = request ? isUnclaimed(request) : hasInstance;
  if (isUnheard && !(await isWithdrawn(control, call))) {
    if (isNameFree) await secrets.create(restoredSecret(call));
    throw unheard(control, call, request !== undefined || isNameFree);
  }
  if (request) {
    const marked = await markForDestruction(secrets, request);
    // Once the request is gone, only this tells a finished deletion from a lost request.
    if (hasInstance && !machine.annotations[WITHDRAWN]) await machines.annotate(machine, { [WITHDRAWN]: "true" });
    await removeRequest(secrets, marked);
  }
  // What the service has room for is its own affair, and no Machine of this provider is held.
  return { freedCapacity: false, ...reportOf(request) };
}

export async function previewDeletion(control: Control, call: MachineCall): Promise<DeletionReport> {
  const { request } = await findRequest(control, call);
  if (request && isUnclaimed(request) && !(await isWithdrawn(control, call))) throw unheard(control, call, true);
  return reportOf(request);
}

async function findRequest(
  { secrets }: Control,
  call: MachineCall,
): Promise<{ request?: Request; isNameFree: boolean }> {
  const { name, namespace, providerID } = call.machine;
  if (providerID) parseOrRefuse(providerIDSchema, providerID, ["machine", "providerID"]);
  const request = await secrets.get(requestName(call));
  if (!request || machineNameOf(request, namespace) !== name) return { isNameFree: !request };
  // The orphan collector's ID can be stale: a placeholder must not hit a request that is answered.
  const isMeant = !providerID || isForThisMachine(request, call) || providerID === listedID(request);
  return { ...(isMeant && { request }), isNameFree: false };
}

/** It stands for an instance, and would vanish before any service saw its deletion. */
function isUnclaimed(request: Request): boolean {
  return recordedID(request) !== undefined && request.finalizers.length === 0 && !request.annotations[DESTROY];
}

async function isWithdrawn({ machines }: Control, { machine }: MachineCall): Promise<boolean> {
  return (
    machine.uid !== "" && Boolean(machine.annotations[WITHDRAWN] || (await machines.annotations(machine))[WITHDRAWN])
  );
}

function unheard({ secrets }: Control, call: MachineCall, mayBeClaimed: boolean): DriverError {
  const { namespace, name, uid } = call.machine;
  const secret = secrets.describe(requestName(call));
  const now = mayBeClaimed ? `waiting for one to claim ${secret}` : `its request is lost, and ${secret} is another's`;
  const letGo = uid
    ? `kubectl annotate machine -n ${namespace} ${name} ${WITHDRAWN}=true`
    : `kubectl delete secret -n ${secrets.namespace} ${requestName(call)}`;
  return new DriverError(
    mayBeClaimed ? "Unavailable" : "FailedPrecondition",
    `no service has been told to destroy the instance: ${now}. To let it go by hand, destroy it yourself and run: ${letGo}`,
  );
}

function reportOf(request: Request | undefined): DeletionReport {
  return { parts: request ? [{ kind: "request", id: request.name }] : [] };
}

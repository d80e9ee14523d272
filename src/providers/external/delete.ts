import type { V1Preconditions } from "@kubernetes/client-node";
import { DriverError } from "../../driver/errors.js";
import type { Deletion, MachineCall } from "../../driver/provider.js";
import type { Request, Secrets } from "./api/secrets.js";
import { listedID, machineNameOf, recordedID, requestName } from "./ownership.js";
import { isForThisMachine } from "./request.js";

/** The controller calls this after the drain. Deleting the request tells the service to destroy the instance. */
export async function deleteMachine(secrets: Secrets, call: MachineCall): Promise<Deletion> {
  const { name, namespace, providerID } = call.machine;
  const request = await secrets.get(requestName(call));
  if (request && machineNameOf(request, namespace) === name) {
    const { uid, resourceVersion } = request;
    if (!providerID || isForThisMachine(request, call)) await withdraw(secrets, request, { uid });
    // The orphan collector's ID can be stale: a placeholder must not hit a request that is answered, even just now.
    else if (providerID === listedID(request)) {
      await withdraw(secrets, request, recordedID(request) ? { uid } : { uid, resourceVersion });
    }
  }
  // What the service has room for is its own affair, and no Machine of this provider is held.
  return { freedCapacity: false };
}

/** Returns only if the request is gone, which is when the service has let go of it. */
export async function withdraw(
  secrets: Secrets,
  request: Request,
  preconditions: V1Preconditions & { uid: string },
): Promise<void> {
  if (!request.terminating) await secrets.delete(request.name, preconditions);
  const left = request.terminating ? request : await secrets.get(request.name);
  if (left?.uid !== request.uid) return;
  const finalizers = `finalizer ${left.finalizers.join(", ")} from ${secrets.describe(left.name)}`;
  throw new DriverError("Unavailable", `waiting for the service to destroy the instance and remove ${finalizers}`);
}

/** Tells the service to destroy an instance: first by annotating the request, and then by deleting it. */
import { DriverError } from "../../kit/index.js";
import type { Request, Secrets } from "./api/secrets.js";
import { DESTROY } from "./ownership.js";

/** Fails if the request has changed since it was read, for example because it was answered or lost its finalizer. */
export async function markForDestruction(secrets: Secrets, request: Request): Promise<Request> {
  if (request.annotations[DESTROY]) return request;
  return secrets.patch(request, { metadata: { annotations: { [DESTROY]: "true" } } });
}

/** Deletes the request. Throws `Unavailable` until it is gone, which is when the service has removed its finalizer. */
export async function removeRequest(secrets: Secrets, request: Request): Promise<void> {
  if (!request.terminating) await secrets.delete(request);
  const left = request.terminating ? request : await secrets.get(request.name);
  if (left?.uid !== request.uid) return;
  const finalizers = `finalizer ${left.finalizers.join(", ")} from ${secrets.describe(left.name)}`;
  throw new DriverError("Unavailable", `waiting for the service to destroy the instance and remove ${finalizers}`);
}

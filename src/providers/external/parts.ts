import type { Part } from "../../kit/index.js";
import type { Request } from "./api/secrets.js";
import { recordedID } from "./ownership.js";

/** Only the service knows its capacity, so a request has no usage that the driver could track. */
export function requestPart(request: Request): Part {
  const { name, createdAt, terminating, finalizers } = request;
  const progress = recordedID(request) ? "answered" : finalizers.length > 0 ? "claimed" : "unclaimed";
  return { kind: "request", id: name, name, state: terminating ? "terminating" : progress, createdAt, uses: [] };
}

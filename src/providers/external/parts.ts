import type { Part } from "../../kit/index.js";
import type { Request } from "./api/secrets.js";
import { recordedID } from "./ownership.js";

/** What the service has room for is its own affair, so a request takes up nothing that the driver knows. */
export function requestPart(request: Request): Part {
  const { name, createdAt, terminating, finalizers } = request;
  const progress = recordedID(request) ? "answered" : finalizers.length > 0 ? "claimed" : "unclaimed";
  return { kind: "request", id: name, name, state: terminating ? "terminating" : progress, createdAt, uses: [] };
}

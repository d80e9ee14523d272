import type { ListContext, Listing } from "../../kit/index.js";
import { type ClassContext, secretsOf } from "./context.js";
import { classOf, listedID, machineNameOf, recordedID, requestsOf } from "./ownership.js";
import { requestPart } from "./parts.js";

export async function listMachines(context: ListContext<ClassContext>): Promise<Listing> {
  const { name: className, namespace } = context.machineClass;
  const listing: Listing = { machines: [], parts: [] };
  const requests = await context.share(namespace, (signal) => requestsOf(secretsOf({ ...context, signal }), namespace));
  for (const request of requests) {
    const name = machineNameOf(request, namespace);
    if (!name || classOf(request, namespace) !== className) continue;
    listing.machines.push({ name, providerID: listedID(request), leftover: !recordedID(request) });
    listing.parts.push(requestPart(request));
  }
  return listing;
}

import type { ClassCall, Listing } from "../../driver/provider.js";
import type { Secrets } from "./api/secrets.js";
import { classOf, listedID, machineNameOf, recordedID, requestsOf } from "./ownership.js";

export async function listMachines(secrets: Secrets, { machineClass }: ClassCall): Promise<Listing> {
  const { namespace } = machineClass;
  const machines = (await requestsOf(secrets, namespace)).flatMap((request) => {
    const name = machineNameOf(request, namespace);
    if (!name || classOf(request, namespace) !== machineClass.name) return [];
    return [{ name, providerID: listedID(request), leftover: !recordedID(request) }];
  });
  return { machines };
}

import type { ClassCall, ListedMachine } from "../../driver/provider.js";
import type { Secrets } from "./api/secrets.js";
import { CLASS_LABEL, listedID, machineNameOf, NAMESPACE_LABEL, recordedID } from "./ownership.js";

export async function listMachines(secrets: Secrets, { machineClass }: ClassCall): Promise<ListedMachine[]> {
  const requests = await secrets.list(`${NAMESPACE_LABEL}=${machineClass.namespace}`);
  return requests.flatMap((request) => {
    const name = machineNameOf(request, machineClass.namespace);
    if (!name || request.labels[CLASS_LABEL] !== machineClass.name) return [];
    return [{ name, providerID: listedID(request), leftover: !recordedID(request) }];
  });
}

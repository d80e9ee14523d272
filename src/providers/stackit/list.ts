import type { ClassCall, Listing } from "../../driver/provider.js";
import { belongsToClass, CLASS_LABEL, formatProviderID } from "./ownership.js";
import { listByLabel, type Project } from "./project.js";

/** There are no leftovers to list: a boot volume and a NIC come and go with their server. */
export async function listMachines({ iaas, place }: Project, call: ClassCall): Promise<Listing> {
  const servers = await listByLabel(iaas, CLASS_LABEL, call.machineClass.name);
  const machines = servers
    .filter((server) => belongsToClass(server, call, place))
    .map(({ id, name }) => ({ providerID: formatProviderID(iaas.projectID, id), name, leftover: false }));
  return { machines };
}

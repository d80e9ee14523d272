import type { ClassCall, ListedMachine } from "../../driver/provider.js";
import { belongsToClass, CLASS_LABEL, formatProviderID, machineNameOf } from "./ownership.js";
import { listByLabel, type Project } from "./project.js";

/** There are no leftovers to list: a boot volume and a NIC come and go with their server. */
export async function listMachines({ iaas }: Project, call: ClassCall): Promise<ListedMachine[]> {
  const servers = await listByLabel(iaas, CLASS_LABEL, call.machineClass.name);
  return servers
    .filter((server) => belongsToClass(server, call))
    .map((server) => ({
      providerID: formatProviderID(iaas.projectID, server.id),
      name: machineNameOf(server),
      leftover: false,
    }));
}

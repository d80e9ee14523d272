import type { Listing } from "../../kit/index.js";
import type { ClassContext } from "./context.js";
import { belongsToClass, CLASS_LABEL, formatProviderID } from "./ownership.js";
import { serverPart } from "./parts.js";

/** There are no leftovers to list: a boot volume and a NIC come and go with their server. */
export async function listMachines(context: ClassContext): Promise<Listing> {
  const { connection, machineClass, signal } = context;
  const labelled = await connection.listServers(CLASS_LABEL, machineClass.name, signal);
  const servers = labelled.filter((server) => belongsToClass(server, context));
  return {
    machines: servers.map(({ id, name }) => ({
      providerID: formatProviderID(connection.projectID, id),
      name,
      leftover: false,
    })),
    parts: servers.map((server) => serverPart(context, server)),
  };
}

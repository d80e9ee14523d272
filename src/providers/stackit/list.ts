import type { Listing } from "../../kit/index.js";
import type { Volume } from "./api/answers.js";
import { isInUse } from "./boot-volumes.js";
import type { ListContext } from "./context.js";
import { ignoreRefusal } from "./errors.js";
import { distinct } from "./find.js";
import {
  belongsToClass,
  CLASS_LABEL,
  EARLY_LABELS,
  formatProviderID,
  isDoomed,
  leftoverID,
  NAMESPACE_LABEL,
} from "./ownership.js";
import { serverPart, volumePart } from "./parts.js";

/**
 * Lists the class's servers, and the boot volumes that are labelled for deletion. It lists those for the whole
 * namespace, because a volume can outlive its class.
 */
export async function listMachines(context: ListContext): Promise<Listing> {
  const { connection, machineClass, share, signal } = context;
  const { name: className, namespace } = machineClass;
  const [current, early, volumes = []] = await Promise.all([
    // Filter by class, because no other label is on all of its servers and on nobody else's. Listing several classes
    // thus reads each server only once.
    connection.listServers(CLASS_LABEL, className, signal),
    share("early servers", (shared) => connection.listServers(EARLY_LABELS.role, "node", shared)),
    share({ volumesOf: namespace }, (shared) =>
      connection.listVolumes(NAMESPACE_LABEL, namespace, shared).catch(ignoreRefusal),
    ),
  ]);
  const servers = distinct([...current, ...early]).filter((server) => belongsToClass(server, context));
  const names = new Set(servers.map(({ name }) => name));
  const left: Volume[] = [];
  for (const volume of volumes.filter((one) => isDoomed(one, context) && !names.has(one.name))) {
    // An attached volume usually just means that a delete is in progress. Only the volume's own class spends a request
    // to check whether that server still exists.
    const isFree = volume.labels[CLASS_LABEL] === className ? !(await isInUse(context, volume)) : !volume.serverId;
    if (isFree) left.push(volume);
  }
  const { projectID } = connection;
  return {
    machines: [
      ...servers.map(({ id, name }) => ({ providerID: formatProviderID(projectID, id), name, leftover: false })),
      ...[...new Set(left.map(({ name }) => name))].map((name) => ({
        providerID: leftoverID(projectID, name),
        name,
        leftover: true,
      })),
    ],
    parts: [...servers.map((server) => serverPart(context, server)), ...left.map((one) => volumePart(context, one))],
  };
}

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

/** The class's servers, and the marked boot volumes of its whole namespace, since one can outlive its class. */
export async function listMachines(context: ListContext): Promise<Listing> {
  const { connection, machineClass, share, signal } = context;
  const { name: className, namespace } = machineClass;
  const [current, early, volumes = []] = await Promise.all([
    // No other label is on all of the class's servers and on no stranger's. So ten classes read each server once.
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
    // An attached one is rarely more than a delete under way, and one class is enough to ask.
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

import type { ListContext, Listing, Part } from "../../kit/index.js";
import type { ClassContext } from "./context.js";
import { KnownServers } from "./known-servers.js";
import {
  hasMachineMark,
  isClusterVolume,
  leftoverProviderID,
  ownsPort,
  ownsServer,
  ownsVolume,
  portDescriptions,
  serverProviderID,
  volumeFilter,
} from "./ownership.js";
import { portPart, serverPart, volumePart } from "./parts.js";
import { mayRemove, NO_PROOF } from "./proof.js";

export function listMachines(context: ListContext<ClassContext>): Promise<Listing> {
  const { basics } = context;
  const marks = [basics.cluster, basics.role, basics.namespace, volumeFilter(basics)];
  return context.share(marks, (signal) => readCluster({ ...context, signal }));
}

/**
 * Lists all of the cluster's servers, in any state, and its leftovers: each Machine name that has no server, but has a
 * port or volume that may be deleted.
 */
async function readCluster(context: ClassContext): Promise<Listing> {
  const { connection, basics, signal } = context;
  const [tagged, described, volumes] = await Promise.all([
    connection.neutron.ports({ tags: basics.cluster.join(",") }, signal),
    connection.neutron.ports({ description: portDescriptions(basics) }, signal),
    connection.cinder.volumes({ metadata: volumeFilter(basics) }, signal),
  ]);
  // Read the servers last, so that the list includes those that the ports and volumes refer to. Nova cannot filter by
  // metadata, so this reads all of the project's servers.
  const listed = await connection.nova.servers(signal, { keep: (server) => ownsServer(basics, server) });
  const known = new KnownServers(context, listed);
  const ports = [...new Map([...tagged, ...described].map((port) => [port.id, port])).values()].filter((port) =>
    ownsPort(basics, port),
  );

  const leftovers = new Set<string>();
  const parts: Part[] = [];
  for (const port of ports) {
    const part = portPart(context, port);
    const isFree = !(await known.usePort(port)) && !port.device_id;
    if (part.unused && isFree) leftovers.add(port.name);
    parts.push(isFree && !part.unused ? { ...part, stays: "this driver did not make it" } : part);
  }
  for (const volume of volumes.filter((one) => isClusterVolume(basics, one))) {
    const isFree = !(await known.useVolume(volume));
    const mayGo = ownsVolume(basics, volume) && mayRemove(volume);
    if (isFree && mayGo) leftovers.add(volume.name ?? "");
    parts.push(volumePart(context, volume, isFree && !mayGo ? NO_PROOF : undefined));
  }
  const owned = await known.owned();
  for (const { name } of [...owned, { name: "" }]) leftovers.delete(name);

  // Renamed servers must not be listed. If a server's metadata lacks the Machine's name, as upstream's does, only its
  // port, which still has that name, reveals the renaming.
  const portNames = new Map(ports.map(({ device_id, name }) => [device_id, name]));
  const servers = owned.filter(
    (server) => hasMachineMark(server) || (portNames.get(server.id) ?? server.name) === server.name,
  );
  const machines = [
    ...servers.map(({ id, name }) => ({ providerID: serverProviderID(basics.region, id), name, leftover: false })),
    ...[...leftovers].map((name) => ({
      providerID: leftoverProviderID(basics.region, name),
      name,
      leftover: true,
    })),
  ];
  return { machines, parts: [...servers.map((server) => serverPart(context, server)), ...parts] };
}

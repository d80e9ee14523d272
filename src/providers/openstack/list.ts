import type { Listing } from "../../driver/provider.js";
import { allDone } from "../../support/signals.js";
import { KnownServers } from "./known-servers.js";
import {
  hasMachineMark,
  isClusterVolume,
  isMadeByDriver,
  leftoverProviderID,
  ownsPort,
  ownsVolume,
  portDescriptions,
  serverProviderID,
  volumeFilter,
} from "./ownership.js";
import { mayRemove, NO_PROOF } from "./proof.js";
import type { ClassScope } from "./scope.js";

/** The whole cluster's servers, in any state, and each name that has no server, but a port or volume that may go. */
export async function listMachines(scope: ClassScope): Promise<Listing> {
  const { cloud, identity, marks, signal } = scope;
  const [tagged, described, volumes] = await allDone([
    cloud.neutron.ports({ tags: marks.cluster.join(",") }, signal),
    cloud.neutron.ports({ description: portDescriptions(marks) }, signal),
    cloud.cinder.volumes({ metadata: volumeFilter(marks, identity.tags) }, signal),
  ]);
  // Read last, so that it holds the servers that those name. Nova has no filter by metadata.
  const known = new KnownServers(scope, await cloud.nova.servers(signal));
  const ports = [...new Map([...tagged, ...described].map((port) => [port.id, port])).values()].filter((port) =>
    ownsPort(marks, port),
  );

  const leftovers = new Set<string>();
  const unproven: Listing["unproven"] = [];
  for (const port of ports) {
    const { id, name } = port;
    if ((await known.usePort(port)) || port.device_id) continue;
    if (isMadeByDriver(marks, port)) leftovers.add(name);
    else unproven.push({ kind: "port", id, name, stays: "this driver did not make it" });
  }
  for (const volume of volumes.filter((one) => isClusterVolume(marks, one))) {
    const name = volume.name ?? "";
    if (await known.useVolume(volume)) continue;
    if (ownsVolume(marks, volume) && mayRemove(volume)) leftovers.add(name);
    else unproven.push({ kind: "volume", id: volume.id, name, stays: NO_PROOF });
  }
  const owned = await known.owned();
  for (const { name } of [...owned, { name: "" }]) leftovers.delete(name);

  // A server whose marks hold no name shows a renaming only by its port, which keeps the Machine's.
  const portNames = new Map(ports.map(({ device_id, name }) => [device_id, name]));
  const servers = owned.filter(
    (server) => hasMachineMark(server) || (portNames.get(server.id) ?? server.name) === server.name,
  );
  const machines = [
    ...servers.map(({ id, name }) => ({ providerID: serverProviderID(cloud.region, id), name, leftover: false })),
    ...[...leftovers].map((name) => ({ providerID: leftoverProviderID(cloud.region, name), name, leftover: true })),
  ];
  return { machines, unproven };
}

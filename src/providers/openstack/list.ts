import type { ListedMachine } from "../../driver/provider.js";
import { allDone } from "../../support/signals.js";
import { KnownServers } from "./known-servers.js";
import {
  leftoverProviderID,
  ownsPort,
  ownsVolume,
  portDescription,
  serverProviderID,
  volumeFilter,
} from "./ownership.js";
import type { ClassScope } from "./scope.js";

/** The whole cluster's servers, in any state, and each name that has a port or volume but no server. */
export async function listMachines(scope: ClassScope): Promise<ListedMachine[]> {
  const { cloud, identity, marks, signal } = scope;
  const [tagged, described, volumes] = await allDone([
    cloud.neutron.ports({ tags: marks.cluster.join(",") }, signal),
    cloud.neutron.ports({ description: portDescription(marks) }, signal),
    cloud.cinder.volumes({ metadata: volumeFilter(marks, identity.tags) }, signal),
  ]);
  // Read last, so that it holds the servers that those name. Nova has no filter by metadata.
  const known = new KnownServers(scope, await cloud.nova.servers(signal));

  const leftovers = new Set<string>();
  for (const port of [...tagged, ...described].filter((one) => ownsPort(marks, one))) {
    if (!(await known.usePort(port)) && !port.device_id) leftovers.add(port.name);
  }
  for (const volume of volumes.filter((one) => ownsVolume(marks, one))) {
    if (!(await known.useVolume(volume))) leftovers.add(volume.name ?? "");
  }
  const servers = known.owned();
  for (const { name } of [...servers, { name: "" }]) leftovers.delete(name);

  return [
    ...servers.map(({ id, name }) => ({ providerID: serverProviderID(cloud.region, id), name, leftover: false })),
    ...[...leftovers].map((name) => ({ providerID: leftoverProviderID(cloud.region, name), name, leftover: true })),
  ];
}

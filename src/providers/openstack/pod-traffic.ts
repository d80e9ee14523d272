/** Neutron drops packets from pod addresses unless the port lists their ranges as allowed address pairs. */
import { DriverError } from "../../driver/errors.js";
import type { Port } from "./api/neutron.js";
import { findNetwork, Unresolved } from "./lookups.js";
import type { MachineScope } from "./scope.js";
import { podRanges } from "./spec.js";

/** Nova and the cloud controller manager change a new server's ports too, but not for long. */
const ATTEMPTS = 5;

/** The ports on a pod network that lack a range, each with the ranges that it lacks. */
export async function closedPorts(scope: MachineScope, ports: Port[]): Promise<[Port, string[]][]> {
  const networks = await podNetworks(scope);
  return ports.flatMap((port): [Port, string[]][] => {
    if (!port.port_security_enabled || !networks.includes(port.network_id)) return [];
    const allowed = port.allowed_address_pairs.map(({ ip_address }) => ip_address.toLowerCase());
    const missing = podRanges(scope.identity).filter((range) => !allowed.includes(range.toLowerCase()));
    return missing.length > 0 ? [[port, missing]] : [];
  });
}

/** Adds to each port's pairs, and never replaces one that the route controller put there meanwhile. */
export async function allowPodTraffic(scope: MachineScope, serverID: string, plugged: Port[]): Promise<void> {
  const { cloud, signal } = scope;
  for (let attempt = 1, ports = plugged; ; attempt++) {
    try {
      for (const [port, missing] of await closedPorts(scope, ports)) {
        const pairs = [...port.allowed_address_pairs, ...missing.map((range) => ({ ip_address: range }))];
        await cloud.neutron.setAddressPairs(port, pairs, signal);
      }
      return;
    } catch (caught) {
      if (attempt === ATTEMPTS || DriverError.from(caught).code !== "Aborted") throw caught;
      ports = await cloud.neutron.portsOf(serverID, signal);
      if (ports.length < plugged.length) throw caught;
    }
  }
}

async function podNetworks(scope: MachineScope): Promise<string[]> {
  const { networkID, networks } = scope.identity;
  const ids = networkID ? [networkID] : [];
  for (const { id, name, podNetwork } of networks ?? []) {
    if (!podNetwork) continue;
    try {
      ids.push(id || (await findNetwork(scope, "name", name ?? "")).id);
    } catch (caught) {
      // A name that no longer resolves fails a create, but must not block a status call.
      if (!(caught instanceof Unresolved)) throw caught;
    }
  }
  return ids;
}

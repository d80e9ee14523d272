/** Neutron drops packets from pod addresses unless the port lists their ranges as allowed address pairs. */
import { DriverError } from "../../kit/index.js";
import type { Port } from "./api/neutron.js";
import type { MachineContext } from "./context.js";
import { findNetwork, Unresolved } from "./lookups.js";
import { podRanges } from "./spec.js";

/**
 * How often to try when the port has changed since it was read. Nova and the cloud controller manager also update a new
 * server's ports, but only briefly.
 */
const ATTEMPTS = 5;

/** Returns the ports on a pod network that do not allow all pod CIDRs, each with the CIDRs that it lacks. */
export async function closedPorts(context: MachineContext, ports: Port[]): Promise<[Port, string[]][]> {
  const networks = await podNetworks(context);
  return ports.flatMap((port): [Port, string[]][] => {
    if (!port.port_security_enabled || !networks.includes(port.network_id)) return [];
    const allowed = port.allowed_address_pairs.map(({ ip_address }) => ip_address.toLowerCase());
    const missing = podRanges(context.basics).filter((range) => !allowed.includes(range.toLowerCase()));
    return missing.length > 0 ? [[port, missing]] : [];
  });
}

/**
 * Adds the missing pod CIDRs to each port. It never overwrites a pair that the route controller has added meanwhile.
 */
export async function allowPodTraffic(context: MachineContext, serverID: string, plugged: Port[]): Promise<void> {
  const { connection, signal } = context;
  for (let attempt = 1, ports = plugged; ; attempt++) {
    try {
      for (const [port, missing] of await closedPorts(context, ports)) {
        const pairs = [...port.allowed_address_pairs, ...missing.map((range) => ({ ip_address: range }))];
        await connection.neutron.setAddressPairs(port, pairs, signal);
      }
      return;
    } catch (caught) {
      if (attempt === ATTEMPTS || DriverError.from(caught).code !== "Aborted") throw caught;
      ports = await connection.neutron.portsOf(serverID, signal);
      if (ports.length < plugged.length) throw caught;
    }
  }
}

async function podNetworks(context: MachineContext): Promise<string[]> {
  const { networkID, networks } = context.basics;
  const ids = networkID ? [networkID] : [];
  for (const { id, name, podNetwork } of networks ?? []) {
    if (!podNetwork) continue;
    try {
      ids.push(id || (await findNetwork(context, "name", name ?? "")).id);
    } catch (caught) {
      // A name that no longer resolves fails a create, but must not block a status call.
      if (!(caught instanceof Unresolved)) throw caught;
    }
  }
  return ids;
}

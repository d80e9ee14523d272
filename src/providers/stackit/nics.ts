import type { MachineInfo } from "../../kit/index.js";
import type { Nic, Server } from "./api/answers.js";
import type { MachineContext } from "./context.js";
import { formatProviderID } from "./ownership.js";
import type { Basics } from "./spec.js";

/** Returns the pod CIDRs that the NIC does not allow yet. NICs that somebody else attached are left alone. */
export function blockedAddresses(nic: Nic, { networking, allowedAddresses = [] }: Basics): string[] {
  if (nic.networkId !== networking.networkId && !networking.nicIds?.includes(nic.id)) return [];
  const allowed = new Set(nic.allowedAddresses?.map((cidr) => cidr.toLowerCase()));
  return [...new Set(allowedAddresses.map((cidr) => cidr.toLowerCase()))].filter((cidr) => !allowed.has(cidr));
}

export function machineInfo({ connection, machine }: MachineContext, server: Server, nics: Nic[]): MachineInfo {
  const addresses = nics
    .flatMap(({ ipv4, ipv6 }) => [ipv4, ipv6])
    .flatMap((address) => (address ? [{ type: "InternalIP", address }] : []));
  return { providerID: formatProviderID(connection.projectID, server.id), nodeName: machine.name, addresses };
}

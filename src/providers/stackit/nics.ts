import type { MachineInfo } from "../../driver/provider.js";
import type { Nic } from "./api/answers.js";
import { formatProviderID } from "./ownership.js";
import type { Place } from "./spec.js";

/** The pod networks that a NIC still drops. NICs that others attached are not ours to open. */
export function blockedAddresses(nic: Nic, { networking, allowedAddresses = [] }: Place): string[] {
  if (nic.networkId !== networking.networkId && !networking.nicIds?.includes(nic.id)) return [];
  const allowed = new Set(nic.allowedAddresses?.map((cidr) => cidr.toLowerCase()));
  return [...new Set(allowedAddresses.map((cidr) => cidr.toLowerCase()))].filter((cidr) => !allowed.has(cidr));
}

export function machineInfo(projectID: string, serverID: string, nodeName: string, nics: Nic[]): MachineInfo {
  const addresses = nics
    .flatMap(({ ipv4, ipv6 }) => [ipv4, ipv6])
    .flatMap((address) => (address ? [{ type: "InternalIP", address }] : []));
  return { providerID: formatProviderID(projectID, serverID), nodeName, addresses };
}

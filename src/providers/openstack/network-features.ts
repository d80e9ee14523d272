/** Finds features that a class needs from Neutron, but that this cloud or network lacks. */
import type { Fault } from "../../kit/index.js";
import type { Network } from "./api/neutron.js";
import { field, type Spec, subnetsOf } from "./spec.js";

export interface Networking {
  spec: Spec;
  networks: Network[];
  extensions: string[] | undefined;
}

export function networkFaults(found: Networking): Fault[] {
  return [...groupFaults(found), ...pairFaults(found)];
}

/** Whether the driver would create a port that it cannot tag. Older Neutrons offer port tags as `tag-ext`. */
export function lacksPortTags(found: Networking): boolean {
  return makesPort(found.spec) && lacks(found, "standard-attr-tag") && lacks(found, "tag-ext");
}

/**
 * Security groups need port security. Nova treats a list with only `default` as empty, so that is fine if it makes the
 * port.
 */
function groupFaults({ spec, networks }: Networking): Fault[] {
  const groups = spec.securityGroups ?? [];
  const open = networks.find((network) => !network.port_security_enabled);
  if (!open || groups.length === 0 || (!makesPort(spec) && groups.join() === "default")) return [];
  const message = `must be empty, since port security is off on network ${open.id}`;
  return [{ path: field("securityGroups"), message }];
}

function pairFaults(found: Networking): Fault[] {
  const { networkID, networks: wanted, podNetworkCIDRs } = found.spec;
  const carriesPods = ({ id, name }: Network): boolean =>
    id === networkID || (wanted ?? []).some((one) => one.podNetwork && (one.id ? one.id === id : one.name === name));
  const filtered = found.networks.find((network) => network.port_security_enabled && carriesPods(network));
  if (!filtered || !lacks(found, "allowed-address-pairs")) return [];
  const message = `cannot be allowed on network ${filtered.id}, since Neutron lacks the extension allowed-address-pairs`;
  return [{ path: field(podNetworkCIDRs?.length ? "podNetworkCIDRs" : "podNetworkCidr"), message }];
}

function makesPort(spec: Spec): boolean {
  return subnetsOf(spec).length > 0;
}

function lacks({ extensions }: Networking, alias: string): boolean {
  return extensions !== undefined && !extensions.includes(alias);
}

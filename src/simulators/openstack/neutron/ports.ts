import { randomUUID } from "node:crypto";
import * as z from "zod";
import { type Cloud, exceeds, type Named, type Network, type Port, type Subnet } from "../model.js";
import { neutronError, refuse } from "../refusal.js";
import { isoSeconds } from "../wire.js";
import { takeAddress } from "./addresses.js";

const Address = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);

export const PortChange = z
  .strictObject({
    name: z.string().max(255),
    description: z.string().max(255),
    device_id: z.string().max(255),
    device_owner: z.string().max(255),
    security_groups: z.array(z.guid()),
    port_security_enabled: z.boolean(),
    allowed_address_pairs: z.array(z.strictObject({ ip_address: Address, mac_address: z.string().optional() })),
    fixed_ips: z.array(z.object({ subnet_id: z.guid(), ip_address: z.string().optional() })),
  })
  .partial();
type PortChange = z.infer<typeof PortChange>;

export const PortOrder = PortChange.extend({
  network_id: z.guid(),
  mac_address: z.string().optional(),
  admin_state_up: z.boolean().optional(),
  /** Neutron accepts tags in a create request, but ignores them. */
  tags: z.array(z.string()).optional(),
});

const MAX_ADDRESS_PAIRS = 10;

export function networkOf(cloud: Cloud, id: string): Network {
  const network = cloud.networks.find((candidate) => candidate.id === id);
  return network ?? refuse(neutronError(404, "NetworkNotFound", `Network ${id} could not be found.`));
}

export function subnetOf(cloud: Cloud, id: string): Subnet {
  const subnet = cloud.subnets.find((candidate) => candidate.id === id);
  return subnet ?? refuse(neutronError(404, "SubnetNotFound", `Subnet ${id} could not be found.`));
}

export function securityGroupOf(cloud: Cloud, id: string): Named {
  const group = cloud.securityGroups.find((candidate) => candidate.id === id);
  return group ?? refuse(neutronError(404, "SecurityGroupNotFound", `Security group ${id} does not exist`));
}

export function portOf(cloud: Cloud, id: string): Port {
  return cloud.ports.get(id) ?? refuse(neutronError(404, "PortNotFound", `Port ${id} could not be found.`));
}

export function createPort(cloud: Cloud, project_id: string, order: z.infer<typeof PortOrder>): Port {
  const { network_id, mac_address, admin_state_up: _up, tags: _dropped, ...fields } = order;
  const { port_security_enabled } = networkOf(cloud, network_id);
  if (exceeds(cloud, "port", () => cloud.ports.size + 1)) {
    throw neutronError(409, "OverQuota", "Quota exceeded for resources: ['port'].");
  }
  if (
    mac_address &&
    [...cloud.ports.values()].some((p) => p.network_id === network_id && p.mac_address === mac_address)
  ) {
    const message = `Unable to complete operation for network ${network_id}. The mac address ${mac_address} is in use.`;
    throw neutronError(409, "MacAddressInUse", message);
  }
  const now = isoSeconds(cloud.timeline.now());
  const secured = fields.port_security_enabled ?? port_security_enabled;
  const port: Port = {
    id: randomUUID(),
    project_id,
    name: "",
    description: "",
    network_id,
    mac_address: mac_address ?? `fa:16:3e${(++cloud.serial).toString(16).padStart(6, "0").replace(/../g, ":$&")}`,
    status: "DOWN",
    device_id: "",
    device_owner: "",
    fixed_ips: [],
    allowed_address_pairs: [],
    security_groups: cloud.securityGroups.filter(({ name }) => secured && name === "default").map(({ id }) => id),
    port_security_enabled,
    tags: [],
    created_at: now,
    updated_at: now,
    revision_number: 0,
  };
  changePort(cloud, port, { ...fields, fixed_ips: fields.fixed_ips ?? oneSubnetPerFamily(cloud, network_id) });
  cloud.ports.set(port.id, port);
  return port;
}

/** Updates a port. If any part of the change is rejected, none of it is applied. */
export function changePort(cloud: Cloud, port: Port, { allowed_address_pairs, fixed_ips, ...plain }: PortChange): void {
  const changed = { ...port, ...plain } as Port;
  if (allowed_address_pairs) {
    changed.allowed_address_pairs = allowed_address_pairs.map((pair) => ({
      mac_address: pair.mac_address ?? port.mac_address,
      ip_address: pair.ip_address,
    }));
  }
  for (const id of plain.security_groups ?? []) securityGroupOf(cloud, id);
  checkPortSecurity(changed);
  if (fixed_ips) changed.fixed_ips = assignAddresses(cloud, port, fixed_ips);
  revisePort(cloud, port, changed);
}

export function revisePort(cloud: Cloud, port: Port, change: Partial<Port>): void {
  Object.assign(port, change, {
    revision_number: port.revision_number + 1,
    updated_at: isoSeconds(cloud.timeline.now()),
  });
}

/** Neutron deletes a port even if it is in use. */
export function deletePort(cloud: Cloud, port: Port): void {
  releaseAddresses(cloud, port.fixed_ips);
  cloud.ports.delete(port.id);
}

function checkPortSecurity({ allowed_address_pairs: pairs, port_security_enabled, security_groups }: Port): void {
  const keys = pairs.map((pair) => `mac_address ${pair.mac_address} ip_address ${pair.ip_address}`);
  const repeated = keys.find((key, index) => keys.indexOf(key) < index);
  if (repeated)
    throw neutronError(400, "DuplicateAddressPairInRequest", `Request contains duplicate address pair: ${repeated}.`);
  if (pairs.length > MAX_ADDRESS_PAIRS) {
    const message = `The number of allowed address pair exceeds the maximum ${MAX_ADDRESS_PAIRS}.`;
    throw neutronError(400, "AllowedAddressPairExhausted", message);
  }
  if (port_security_enabled) return;
  if (security_groups.length > 0) {
    const message = "Port security must be enabled and port must have an IP address in order to use security groups.";
    throw neutronError(400, "PortSecurityAndIPRequiredForSecurityGroups", message);
  }
  if (pairs.length > 0) {
    const message = "Port Security must be enabled in order to have allowed address pairs on a port.";
    throw neutronError(409, "AddressPairAndPortSecurityRequired", message);
  }
}

function oneSubnetPerFamily(cloud: Cloud, networkId: string): { subnet_id: string }[] {
  return [4, 6].flatMap((family) => {
    const subnet = cloud.subnets.find(
      ({ network_id, ip_version }) => network_id === networkId && ip_version === family,
    );
    return subnet ? [{ subnet_id: subnet.id }] : [];
  });
}

/** Keeps the port's addresses that are named again, takes new ones for the rest, and frees what is left. */
function assignAddresses(cloud: Cloud, port: Port, wanted: NonNullable<PortChange["fixed_ips"]>): Port["fixed_ips"] {
  const stray = wanted.find(({ subnet_id }) => subnetOf(cloud, subnet_id).network_id !== port.network_id);
  if (stray) {
    const reason = `Failed to create port on network ${port.network_id}, because fixed_ips included invalid subnet`;
    throw neutronError(400, "InvalidInput", `Invalid input for operation: ${reason} ${stray.subnet_id}.`);
  }
  const kept = port.fixed_ips.filter((ip) => wanted.some(({ ip_address }) => ip_address === ip.ip_address));
  const added: Port["fixed_ips"] = [];
  for (const { subnet_id } of wanted.filter((ip) => !kept.some(({ ip_address }) => ip_address === ip.ip_address))) {
    const ip_address = takeAddress(subnetOf(cloud, subnet_id));
    if (!ip_address) {
      releaseAddresses(cloud, added);
      const message = `No more IP addresses available on network ${port.network_id}.`;
      throw neutronError(409, "IpAddressGenerationFailure", message);
    }
    added.push({ subnet_id, ip_address });
  }
  releaseAddresses(
    cloud,
    port.fixed_ips.filter((ip) => !kept.includes(ip)),
  );
  return [...kept, ...added];
}

function releaseAddresses(cloud: Cloud, addresses: Port["fixed_ips"]): void {
  for (const { subnet_id, ip_address } of addresses)
    cloud.subnets.find(({ id }) => id === subnet_id)?.taken.delete(ip_address);
}

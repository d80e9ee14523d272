/** The port that the driver makes ahead of the server, for a class that names a subnet. */
import type { Part } from "../../driver/provider.js";
import type { Port } from "./api/neutron.js";
import { ownsPort, portDescription, portTags } from "./ownership.js";
import type { Plan } from "./plan.js";
import type { MachineScope } from "./scope.js";
import { podRanges, subnetsOf } from "./spec.js";
import { createOnce } from "./writes.js";

/** Returns the one port that fits the class: a kept one, or else a new one. Other unused ones are removed. */
export async function ensurePort(scope: MachineScope, plan: Plan, unused: Port[]): Promise<Port> {
  const kept = unused.find((port) => fits(port, plan));
  for (const port of unused) if (port !== kept) await removePort(scope, port);
  if (kept) scope.reused("port");
  return kept ?? createPort(scope, plan);
}

/** Upstream's tags, which no create request can carry. */
export async function ensureTags({ cloud, marks, signal }: MachineScope, port: Port): Promise<void> {
  const missing = portTags(marks).filter((tag) => !port.tags.includes(tag));
  if (missing.length > 0) await cloud.neutron.setTags(port.id, [...port.tags, ...missing], signal);
}

export async function removePort({ cloud, progress, signal }: MachineScope, { id }: Port): Promise<Part> {
  progress(`deleting port ${id}`);
  await cloud.neutron.deletePort(id, signal);
  return { kind: "port", id };
}

function createPort(scope: MachineScope, { spec, networks, securityGroups }: Plan): Promise<Port> {
  const { cloud, marks, name, signal } = scope;
  const filtered = networks.every((network) => network.port_security_enabled);
  const port = {
    name,
    description: portDescription(marks),
    network_id: spec.networkID,
    fixed_ips: subnetsOf(spec).map((id) => ({ subnet_id: id })),
    security_groups: [...new Set(securityGroups.map(({ id }) => id))],
    // Without port security Neutron refuses address pairs, and lets pod traffic pass anyway.
    allowed_address_pairs: filtered ? podRanges(spec).map((range) => ({ ip_address: range })) : undefined,
  };
  scope.progress("creating the port");
  return createOnce(
    scope,
    () => cloud.neutron.createPort(port, signal),
    async () => (await cloud.neutron.portsNamed(name, signal)).find((one) => ownsPort(marks, one) && !one.device_id),
  );
}

/** Nova refuses a port that names any device, even one that is gone. */
function fits(port: Port, { spec, securityGroups }: Plan): boolean {
  const subnets = port.fixed_ips.map(({ subnet_id }) => subnet_id);
  const groups = securityGroups.map(({ id }) => id);
  return !port.device_id && isSameSet(subnets, subnetsOf(spec)) && isSameSet(port.security_groups, groups);
}

function isSameSet(a: string[], b: string[]): boolean {
  return a.every((one) => b.includes(one)) && b.every((one) => a.includes(one));
}

/** The port that the driver creates before the server, for a class that names a subnet. */
import { type Part, writeOnce } from "../../kit/index.js";
import type { Port } from "./api/neutron.js";
import type { MachineContext } from "./context.js";
import { isWithheld } from "./errors.js";
import type { CreateContext } from "./kept.js";
import { ownsPort, portDescription, portTags } from "./ownership.js";
import { portPart } from "./parts.js";
import type { Plan } from "./plan.js";
import { podRanges, subnetsOf } from "./spec.js";

/** Returns a port that fits the class: a kept one if possible, or else a new one. Deletes the other unused ports. */
export async function ensurePort(context: CreateContext, plan: Plan, unused: Port[]): Promise<Port> {
  const kept = unused.find((port) => fits(port, plan));
  for (const port of unused) if (port !== kept) await removeSparePort(context, port);
  const port = kept ?? (await createPort(context, plan));
  if (kept) context.reused("port");
  else context.made("port");
  context.kept.note(portPart(context, port));
  return port;
}

export async function removeSparePort(context: CreateContext, port: Port): Promise<void> {
  context.kept.drop(await removePort(context, port));
}

/**
 * Adds the tags that upstream looks for, which cannot be set in a create request. The port's description has the same
 * ownership marks, so it is not an error if the cloud does not offer tags.
 */
export async function ensureTags({ connection, basics, signal }: MachineContext, port: Port): Promise<void> {
  const missing = portTags(basics).filter((tag) => !port.tags.includes(tag));
  if (missing.length === 0) return;
  await connection.neutron.setTags(port.id, [...port.tags, ...missing], signal).catch((caught) => {
    if (!isWithheld(caught)) throw caught;
  });
}

export async function removePort(context: MachineContext, port: Port): Promise<Part> {
  context.progress(`deleting port ${port.id}`);
  await context.connection.neutron.deletePort(port.id, context.signal);
  return portPart(context, port);
}

function createPort(context: MachineContext, { spec, networks, securityGroups }: Plan): Promise<Port> {
  const { connection, basics, signal } = context;
  const { name } = context.machine;
  const filtered = networks.every((network) => network.port_security_enabled);
  const port = {
    name,
    description: portDescription(basics),
    network_id: spec.networkID,
    fixed_ips: subnetsOf(spec).map((id) => ({ subnet_id: id })),
    security_groups: [...new Set(securityGroups.map(({ id }) => id))],
    // Without port security, Neutron rejects address pairs, and lets pod traffic pass anyway.
    allowed_address_pairs: filtered ? podRanges(spec).map((range) => ({ ip_address: range })) : undefined,
  };
  context.progress("creating the port");
  const isNew = (one: Port): boolean => ownsPort(basics, one) && !one.device_id;
  return writeOnce(context, {
    send: () => connection.neutron.createPort(port, signal),
    find: async () => (await connection.neutron.portsNamed(name, signal)).find(isNew),
  });
}

/** Whether a kept port can be reused. Nova rejects a port that refers to any device, even a deleted one. */
function fits(port: Port, { spec, securityGroups }: Plan): boolean {
  const subnets = port.fixed_ips.map(({ subnet_id }) => subnet_id);
  const groups = securityGroups.map(({ id }) => id);
  return !port.device_id && isSameSet(subnets, subnetsOf(spec)) && isSameSet(port.security_groups, groups);
}

function isSameSet(a: string[], b: string[]): boolean {
  return a.every((one) => b.includes(one)) && b.every((one) => a.includes(one));
}

import * as z from "zod";
import type { Runtime } from "../../../kit/index.js";
import { type Batcher, createBatcher } from "../../../support/batcher.js";
import { path, type Query } from "../../../support/http/client.js";
import { OpenStackError } from "../errors.js";
import { BATCH_LIMIT, type Named, namedSchema, type Service } from "./service.js";

const textSchema = z
  .string()
  .nullish()
  .transform((text) => text ?? "");
const pairSchema = z.object({ ip_address: z.string(), mac_address: z.string().optional() });
const portSchema = z.object({
  id: z.string(),
  tenant_id: z.string(),
  name: textSchema,
  status: textSchema,
  created_at: textSchema,
  description: textSchema,
  tags: z.array(z.string()).default([]),
  network_id: z.string(),
  fixed_ips: z.array(z.object({ subnet_id: z.string() })),
  security_groups: z.array(z.string()).default([]),
  allowed_address_pairs: z.array(pairSchema).default([]),
  port_security_enabled: z.boolean().default(true),
  device_id: textSchema,
  device_owner: textSchema,
  revision_number: z.number().optional(),
});
const PORT_FIELDS = Object.keys(portSchema.shape);
const networkSchema = namedSchema.extend({
  port_security_enabled: z.boolean().default(true),
  subnets: z.array(z.string()).default([]),
});
const groupSchema = namedSchema.extend({ project_id: z.string().optional() });
const portQuotaSchema = z.object({ limit: z.number(), used: z.number(), reserved: z.number().default(0) });

export type Port = z.output<typeof portSchema>;
export type AddressPair = z.output<typeof pairSchema>;
export type Network = z.output<typeof networkSchema>;
export type SecurityGroup = z.output<typeof groupSchema>;
export type PortQuota = z.output<typeof portQuotaSchema>;

export class Neutron {
  readonly #service: Service;
  /** Returns all ports with a given name. The caller must check their ownership. */
  readonly portsNamed: Batcher<Port[]>;
  /** Returns the ports of the server with a given ID. */
  readonly portsOf: Batcher<Port[]>;

  constructor(service: Service, { clock }: Runtime) {
    this.#service = service;
    const portsBy = (field: "name" | "device_id"): Batcher<Port[]> =>
      createBatcher({
        clock,
        limit: BATCH_LIMIT,
        load: async (values, signal) => {
          const ports = await this.ports({ [field]: values }, signal);
          return (value) => ports.filter((port) => port[field] === value);
        },
      });
    this.portsNamed = portsBy("name");
    this.portsOf = portsBy("device_id");
  }

  /**
   * Lists ports of the credentials' own project only. Neutron's filters ignore letter case, and some clouds ignore the
   * filter altogether, so the caller must check the results itself.
   */
  async ports(filter: Query, signal: AbortSignal): Promise<Port[]> {
    const tenant_id = await this.#service.projectID(signal);
    const request = { what: "list ports", path: "/ports", query: { ...filter, tenant_id, fields: PORT_FIELDS } };
    const ports = await this.#service.list(request, "ports", portSchema, signal).catch(withoutTags);
    return ports.filter((port) => port.tenant_id === tenant_id);
  }

  port(id: string, signal: AbortSignal): Promise<Port | undefined> {
    return this.#service.find({ what: `read port ${id}`, path: path`/ports/${id}` }, "port", portSchema, signal);
  }

  createPort(port: { name: string }, signal: AbortSignal): Promise<Port> {
    const request = { what: `create port ${port.name}`, method: "POST", path: "/ports", json: { port } } as const;
    return this.#service.read(request, "port", portSchema, signal);
  }

  setTags(id: string, tags: string[], signal: AbortSignal): Promise<void> {
    return this.#service.update({ what: `tag port ${id}`, path: path`/ports/${id}/tags`, json: { tags } }, signal);
  }

  /** Throws Aborted if someone else has changed or deleted the port since it was read. */
  setAddressPairs({ id, revision_number }: Port, pairs: AddressPair[], signal: AbortSignal): Promise<void> {
    const headers: Record<string, string> =
      revision_number === undefined ? {} : { "if-match": `revision_number=${revision_number}` };
    const json = { port: { allowed_address_pairs: pairs } };
    const what = `allow pod traffic on port ${id}`;
    return this.#service.update({ what, path: path`/ports/${id}`, headers, json }, signal);
  }

  deletePort(id: string, signal: AbortSignal): Promise<void> {
    return this.#service.remove({ what: `delete port ${id}`, path: path`/ports/${id}` }, signal);
  }

  networks(query: Query, signal: AbortSignal): Promise<Network[]> {
    return this.#service.list({ what: "list networks", path: "/networks", query }, "networks", networkSchema, signal);
  }

  subnets(networkID: string, signal: AbortSignal): Promise<Named[]> {
    const request = { what: "list subnets", path: "/subnets", query: { network_id: networkID } };
    return this.#service.list(request, "subnets", namedSchema, signal);
  }

  securityGroups(name: string | undefined, signal: AbortSignal): Promise<SecurityGroup[]> {
    const query = { name, fields: Object.keys(groupSchema.shape) };
    const request = { what: "list security groups", path: "/security-groups", query };
    return this.#service.list(request, "security_groups", groupSchema, signal);
  }

  extensions(signal: AbortSignal): Promise<string[]> {
    const schema = z.object({ alias: z.string() }).transform(({ alias }) => alias);
    return this.#service.list({ what: "list Neutron's extensions", path: "/extensions" }, "extensions", schema, signal);
  }

  async portQuota(signal: AbortSignal): Promise<PortQuota> {
    const projectID = await this.#service.projectID(signal);
    const request = { what: "read Neutron's limits", path: path`/quotas/${projectID}/details` };
    return (await this.#service.read(request, "quota", z.object({ port: portQuotaSchema }), signal)).port;
  }
}

/**
 * A `catch` handler. A Neutron without tag support rejects a filter by tags. No port has tags there, so none matches.
 */
function withoutTags(caught: unknown): Port[] {
  if (caught instanceof OpenStackError && /\[u?'tags'\] is invalid attribute/.test(caught.message)) return [];
  throw caught;
}

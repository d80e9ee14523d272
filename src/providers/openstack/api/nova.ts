/** Nova at microversion 2.1, as upstream uses it, unless a request says otherwise. */
import { z } from "zod";
import type { Runtime } from "../../../kit/index.js";
import { type Batcher, createBatcher } from "../../../support/batcher.js";
import { path } from "../../../support/http/client.js";
import { ignoreGone } from "../errors.js";
import { BATCH_LIMIT, type Named, namedSchema, type Service } from "./service.js";

/** The first that tells which volumes go with their server, and the first that lets that be changed. */
const READ_API = "compute 2.3";
const ATTACHMENT_API = "compute 2.85";

const attachedSchema = z.object({ id: z.string(), delete_on_termination: z.boolean().optional() });
const serverSchema = z.object({
  id: z.string(),
  tenant_id: z.string(),
  name: z.string(),
  status: z.string(),
  created: z.string(),
  metadata: z.record(z.string(), z.unknown()),
  addresses: z.record(z.string(), z.array(z.object({ addr: z.string() }))).default({}),
  fault: z.object({ message: z.string() }).optional(),
  "OS-EXT-AZ:availability_zone": z.string().nullish(),
  "OS-EXT-STS:task_state": z.string().nullish(),
  "OS-SRV-USG:launched_at": z.string().nullish(),
  "os-extended-volumes:volumes_attached": z.array(attachedSchema).default([]),
});
const flavorSchema = namedSchema.extend({ vcpus: z.number(), ram: z.number(), disk: z.number() });
const imageSchema = namedSchema.extend({ status: z.string(), minDisk: z.number().default(0) });
const groupSchema = namedSchema.extend({ members: z.array(z.string()).default([]) });
export const zonesSchema = z.array(z.object({ zoneName: z.string() }).transform(({ zoneName }) => zoneName));
export const limitsSchema = z.object({ absolute: z.record(z.string(), z.number()) });

export type Server = z.output<typeof serverSchema>;
export type Flavor = z.output<typeof flavorSchema>;
export type Image = z.output<typeof imageSchema>;
export type ServerGroup = z.output<typeof groupSchema>;

export interface ServerRequest {
  body: { server: { name: string; user_data: string } };
  microversion: string | undefined;
}

export interface ServerFilter {
  /** For Nova's name filter. */
  pattern?: string;
  /** Drops the others page by page, so that they never fill the memory. */
  keep?: (server: Server) => boolean;
}

export class Nova {
  readonly #service: Service;
  /** Whoever owns them. The list leaves out soft-deleted servers, and those of a cell that is down. */
  readonly serversNamed: Batcher<Server[]>;

  constructor(service: Service, { clock }: Runtime) {
    this.#service = service;
    this.serversNamed = createBatcher({
      clock,
      limit: BATCH_LIMIT,
      load: async (names, signal) => {
        const servers = await this.servers(signal, { pattern: patternOf(names) });
        return (name) => servers.filter((server) => server.name === name);
      },
    });
  }

  /** Of the login's project only, whatever its roles. */
  servers(signal: AbortSignal, { pattern, keep }: ServerFilter): Promise<Server[]> {
    const request = { what: "list servers", path: "/servers/detail", query: { name: pattern }, microversion: READ_API };
    return this.#service.list(request, "servers", serverSchema, signal, keep);
  }

  /** Undefined is Nova's word that the server does not exist. It can be another project's. */
  async server(id: string, signal: AbortSignal): Promise<Server | undefined> {
    const request = { what: `read server ${id}`, path: path`/servers/${id}`, microversion: READ_API };
    return this.#service.find(request, "server", serverSchema, signal);
  }

  createServer({ body, microversion }: ServerRequest, signal: AbortSignal): Promise<Named> {
    const { name, user_data: secret } = body.server;
    const what = `create server ${name}`;
    const request = { what, method: "POST", path: "/servers", json: body, microversion, secret } as const;
    return this.#service.read(request, "server", namedSchema, signal);
  }

  deleteServer(id: string, signal: AbortSignal): Promise<void> {
    return this.#service.remove({ what: `delete server ${id}`, path: path`/servers/${id}` }, signal);
  }

  async forceDeleteServer(id: string, signal: AbortSignal): Promise<void> {
    const request = {
      what: `force-delete server ${id}`,
      path: path`/servers/${id}/action`,
      json: { forceDelete: null },
    };
    await this.#service.send({ ...request, method: "POST" }, signal).catch(ignoreGone);
  }

  /** Makes an attached volume outlive the server. */
  keepVolume(serverID: string, volumeId: string, signal: AbortSignal): Promise<void> {
    const request = {
      what: `keep volume ${volumeId} from being deleted with server ${serverID}`,
      path: path`/servers/${serverID}/os-volume_attachments/${volumeId}`,
      json: { volumeAttachment: { volumeId, delete_on_termination: false } },
      microversion: ATTACHMENT_API,
    };
    return this.#service.update(request, signal);
  }

  flavors(signal: AbortSignal): Promise<Flavor[]> {
    return this.#service.list({ what: "list flavors", path: "/flavors/detail" }, "flavors", flavorSchema, signal);
  }

  /** Through Nova's proxy, as upstream does, so that a class finds the same image and needs no Glance endpoint. */
  images(name: string | undefined, signal: AbortSignal): Promise<Image[]> {
    const request = { what: "list images", path: "/images/detail", query: { name } };
    return this.#service.list(request, "images", imageSchema, signal);
  }

  image(id: string, signal: AbortSignal): Promise<Image | undefined> {
    return this.#service.find({ what: `read image ${id}`, path: path`/images/${id}` }, "image", imageSchema, signal);
  }

  keyPairs(signal: AbortSignal): Promise<string[]> {
    const schema = z.object({ keypair: z.object({ name: z.string() }) }).transform(({ keypair }) => keypair.name);
    return this.#service.list({ what: "list key pairs", path: "/os-keypairs" }, "keypairs", schema, signal);
  }

  serverGroup(id: string, signal: AbortSignal): Promise<ServerGroup | undefined> {
    const request = { what: `read server group ${id}`, path: path`/os-server-groups/${id}` };
    return this.#service.find(request, "server_group", groupSchema, signal);
  }

  zones(signal: AbortSignal): Promise<string[]> {
    const request = { what: "list zones", path: "/os-availability-zone" };
    return this.#service.read(request, "availabilityZoneInfo", zonesSchema, signal);
  }

  async limits(signal: AbortSignal): Promise<Record<string, number>> {
    const request = { what: "read Nova's limits", path: "/limits" };
    return (await this.#service.read(request, "limits", limitsSchema, signal)).absolute;
  }
}

/**
 * The name filter is a regular expression, run by Nova's database. Nova escapes `|`, so a row of optional groups stands
 * for the alternatives, and a wildcard for each character that could have a meaning. The caller compares names again.
 */
function patternOf(names: string[]): string {
  const literals = names.map((name) => name.replace(/[^a-z0-9-]/giu, "."));
  return `^${literals.length === 1 ? literals : literals.map((name) => `(${name})?`).join("")}$`;
}

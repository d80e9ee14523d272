/** The client for Nova. Like upstream, it uses microversion 2.1 unless a request names another. */
import * as z from "zod";
import type { Runtime } from "../../../kit/index.js";
import { type Batcher, createBatcher } from "../../../support/batcher.js";
import { path } from "../../../support/http/client.js";
import { ignoreGone } from "../errors.js";
import { patternFilter, plainFilter } from "./name-filter.js";
import { BATCH_LIMIT, type Named, namedSchema, type Service } from "./service.js";

/**
 * 2.3 is the first microversion that shows which volumes are deleted with a server. 2.85 is the first to change that.
 */
const READ_API = "compute 2.3";
const ATTACHMENT_API = "compute 2.85";
/** The first microversion that accepts a volume type in a block device mapping. */
export const TYPED_MAPPING_API = "compute 2.67";

const LIST_SERVERS = { what: "list servers", path: "/servers/detail", microversion: READ_API };
/**
 * The page size of a search by the common prefix of several names: `PAGE_BASE` covers a small worker pool, and
 * `PAGE_PER_NAME` is added for each name, because each saves a request.
 */
const PAGE_BASE = 20;
const PAGE_PER_NAME = 4;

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
  /** The value for Nova's name filter. */
  pattern?: string | undefined;
  /** Selects the servers to return. The others are dropped page by page, so that they never fill the memory. */
  keep?: (server: Server) => boolean;
}

export class Nova {
  readonly #service: Service;
  /**
   * Returns all servers with a given name. The caller must check their ownership. Nova's list leaves out soft-deleted
   * servers, and those of a cell that is down.
   */
  readonly serversNamed: Batcher<Server[]>;
  /**
   * Whether a regular expression has ever matched a server on this cloud. Until one has, an empty result may only mean
   * that the cloud treats the name filter as a substring.
   */
  #takesPatterns = false;

  constructor(service: Service, { clock }: Runtime) {
    this.#service = service;
    this.serversNamed = createBatcher({
      clock,
      limit: BATCH_LIMIT,
      load: async (names, signal) => {
        const servers = await this.#serversAmong(names, signal);
        return (name) => servers.filter((server) => server.name === name);
      },
    });
  }

  /** Lists servers of the credentials' own project only, even for an administrator. */
  servers(signal: AbortSignal, { pattern, keep }: ServerFilter): Promise<Server[]> {
    const request = { ...LIST_SERVERS, query: { name: pattern } };
    return this.#service.list(request, "servers", serverSchema, signal, (one) => exists(one) && (keep?.(one) ?? true));
  }

  /** Returns the servers with these names, and possibly others. It uses one request if that returns few others. */
  async #serversAmong(names: string[], signal: AbortSignal): Promise<Server[]> {
    if (this.#takesPatterns) return this.servers(signal, { pattern: patternFilter(names) });
    const query = { name: plainFilter(names), limit: PAGE_BASE + PAGE_PER_NAME * names.length };
    const { items, isWhole } = await this.#service.firstPage(
      { ...LIST_SERVERS, query },
      "servers",
      serverSchema,
      signal,
    );
    if (isWhole) return items.filter(exists);

    // Add the name of a server that is known to exist. If the pattern still finds nothing, this cloud treats the filter
    // as a substring.
    const known = items.slice(-1).map(({ name }) => name);
    const matched = await this.servers(signal, { pattern: patternFilter([...names, ...known]) });
    if (matched.length > 0) {
      this.#takesPatterns = true;
      return matched;
    }
    const named = (name: string): Promise<Server[]> =>
      this.servers(signal, { pattern: plainFilter([name]), keep: (server) => server.name === name });
    return (await Promise.all(names.map(named))).flat();
  }

  /** Returns undefined only if Nova itself says that the server does not exist. The server can be another project's. */
  async server(id: string, signal: AbortSignal): Promise<Server | undefined> {
    const request = { what: `read server ${id}`, path: path`/servers/${id}`, microversion: READ_API };
    const server = await this.#service.find(request, "server", serverSchema, signal);
    return server && exists(server) ? server : undefined;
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

  /** Starts a detach. The guest loses the disk at once, but the volume becomes available only later. */
  detachVolume(serverID: string, volumeID: string, signal: AbortSignal): Promise<void> {
    const what = `detach volume ${volumeID} from server ${serverID}`;
    return this.#service.remove({ what, path: path`/servers/${serverID}/os-volume_attachments/${volumeID}` }, signal);
  }

  flavors(signal: AbortSignal): Promise<Flavor[]> {
    return this.#service.list({ what: "list flavors", path: "/flavors/detail" }, "flavors", flavorSchema, signal);
  }

  /**
   * Lists images through Nova's proxy, as upstream does. A class thus finds the same image, and needs no Glance
   * endpoint.
   */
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

  /** Throws if Nova does not support the microversion. Any cheap request serves to find that out. */
  async tryMicroversion(microversion: string, signal: AbortSignal): Promise<void> {
    await this.#service.send({ what: `use ${microversion}`, path: "/limits", microversion }, signal);
  }

  async limits(signal: AbortSignal): Promise<Record<string, number>> {
    const request = { what: "read Nova's limits", path: "/limits" };
    return (await this.#service.read(request, "limits", limitsSchema, signal)).absolute;
  }
}

/**
 * Nova sets DELETED once the server has released all its resources. Some clouds keep showing such a server for long.
 */
function exists({ status }: Server): boolean {
  return status !== "DELETED";
}

import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import type { ClassContext } from "./context.js";
import { ownsServer } from "./ownership.js";

/**
 * Tells whether a server uses a port or volume. It starts from a list of servers, and reads any other server that a
 * port or volume refers to by its ID, at most once.
 */
export class KnownServers {
  readonly #context: ClassContext;
  readonly #servers: Map<string, Server | undefined>;

  constructor(context: ClassContext, listed: Server[]) {
    this.#context = context;
    this.#servers = new Map(listed.map((server) => [server.id, server]));
  }

  async usePort({ device_id, device_owner }: Port): Promise<boolean> {
    if (device_owner !== "" && !device_owner.startsWith("compute:")) return true;
    return device_id !== "" && this.#exists(device_id);
  }

  async useVolume(volume: Volume): Promise<boolean> {
    for (const { server_id } of await this.#context.connection.cinder.attachments(volume, this.#context.signal)) {
      // An attachment without a server is to a host outside Nova, so the volume is in use.
      if (!server_id || (await this.#exists(server_id))) return true;
    }
    return false;
  }

  /** Returns the known servers that belong to this cluster and to the credentials' project, oldest first. */
  async owned(): Promise<Server[]> {
    const { connection, basics, signal } = this.#context;
    const { project } = await connection.login.token(signal);
    return [...this.#servers.values()]
      .filter((server): server is Server => server?.tenant_id === project.id && ownsServer(basics, server))
      .sort((a, b) => a.created.localeCompare(b.created) || a.id.localeCompare(b.id));
  }

  async #exists(id: string): Promise<boolean> {
    const { connection, signal } = this.#context;
    if (!this.#servers.has(id)) this.#servers.set(id, await connection.nova.server(id, signal));
    return this.#servers.get(id) !== undefined;
  }
}

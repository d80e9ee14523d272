import type { Volume } from "./api/cinder.js";
import type { Port } from "./api/neutron.js";
import type { Server } from "./api/nova.js";
import { ownsServer } from "./ownership.js";
import type { ClassScope } from "./scope.js";

/** The servers of a list, and those beyond it that a port or volume names. Each is read at most once. */
export class KnownServers {
  readonly #scope: ClassScope;
  readonly #servers: Map<string, Server | undefined>;

  constructor(scope: ClassScope, listed: Server[]) {
    this.#scope = scope;
    this.#servers = new Map(listed.map((server) => [server.id, server]));
  }

  async usePort({ device_id, device_owner }: Port): Promise<boolean> {
    if (device_owner !== "" && !device_owner.startsWith("compute:")) return true;
    return device_id !== "" && this.#exists(device_id);
  }

  async useVolume(volume: Volume): Promise<boolean> {
    for (const { server_id } of await this.#scope.cloud.cinder.attachments(volume, this.#scope.signal)) {
      // An attachment without a server is to a host outside Nova.
      if (!server_id || (await this.#exists(server_id))) return true;
    }
    return false;
  }

  /** This cluster's, in the login's project, oldest first. */
  async owned(): Promise<Server[]> {
    const { cloud, marks, signal } = this.#scope;
    const { project } = await cloud.keystone.login(signal);
    return [...this.#servers.values()]
      .filter((server): server is Server => server?.tenant_id === project.id && ownsServer(marks, server))
      .sort((a, b) => a.created.localeCompare(b.created) || a.id.localeCompare(b.id));
  }

  async #exists(id: string): Promise<boolean> {
    const { cloud, signal } = this.#scope;
    if (!this.#servers.has(id)) this.#servers.set(id, await cloud.nova.server(id, signal));
    return this.#servers.get(id) !== undefined;
  }
}

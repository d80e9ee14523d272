/** A test's own view of an OpenStack. It shares no code with the provider, so that it can judge the provider. */
import { type Clock, MINUTE, systemClock } from "../../src/support/clock.js";
import { poll } from "../../src/support/poll.js";

export interface Named {
  id: string;
  name: string;
}

export interface Server extends Named {
  status: string;
  "OS-EXT-STS:task_state": string | null;
  "OS-EXT-AZ:availability_zone": string;
  "os-extended-volumes:volumes_attached": { id: string }[];
  metadata: Record<string, string>;
  key_name: string;
  config_drive: string;
}

export interface Port extends Named {
  network_id: string;
  device_id: string;
  description: string;
  tags: string[];
  fixed_ips: { subnet_id: string; ip_address: string }[];
  allowed_address_pairs: { ip_address: string }[];
  security_groups: string[];
}

export interface Volume extends Named {
  status: string;
  size: number;
  volume_type: string;
  availability_zone: string;
  metadata: Record<string, string>;
  attachments: { server_id: string }[];
}

export interface Inventory {
  servers: Server[];
  ports: Port[];
  volumes: Volume[];
}

export interface Account {
  authURL: string;
  domain: { name: string };
  project: { name: string };
  user: { name: string; password: string };
  endpoints: Record<Service, string>;
}

type Service = "identity" | "compute" | "volumev3" | "network";
type Kind = keyof Inventory;

const SERVICE_OF = { servers: "compute", ports: "network", volumes: "volumev3" } as const;

export class OpenStackApi {
  readonly #account: Account;
  readonly #clock: Clock;
  readonly #fetch: (request: Request) => Promise<Response>;
  #token: Promise<string> | undefined;

  constructor(account: Account, clock = systemClock, send: (request: Request) => Promise<Response> = fetch) {
    this.#account = account;
    this.#clock = clock;
    this.#fetch = send;
  }

  /** The answer's JSON. Throws on an error status, unless it is `tolerated`: the result is then undefined. */
  // biome-ignore lint/suspicious/noExplicitAny: each call has an answer of its own shape
  async call(service: Service, method: string, path: string, body?: unknown, tolerated: number[] = []): Promise<any> {
    const url = this.#account.endpoints[service] + (service === "network" ? "/v2.0" : "") + path;
    const attempt = async () => {
      this.#token ??= this.#logIn();
      const version = service === "compute" && { "openstack-api-version": "compute 2.79" };
      return this.#send(method, url, body, { "x-auth-token": await this.#token, ...version });
    };
    let response = await attempt();
    if (response.status === 401) {
      this.#token = undefined;
      response = await attempt();
    }
    const text = await response.text();
    if (tolerated.includes(response.status)) return undefined;
    if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  /** The first page, which holds up to 1000. */
  async list<K extends Kind>(kind: K, query: Record<string, string> = {}): Promise<Inventory[K]> {
    const path = `/${kind}${kind === "ports" ? "" : "/detail"}?${new URLSearchParams(query)}`;
    return (await this.call(SERVICE_OF[kind], "GET", path))[kind];
  }

  /** Undefined if it does not exist. */
  async get<K extends Kind>(kind: K, id: string): Promise<Inventory[K][number] | undefined> {
    return (await this.call(SERVICE_OF[kind], "GET", `/${kind}/${id}`, undefined, [404]))?.[kind.slice(0, -1)];
  }

  /** Makes a resource, and waits until it can be used. */
  async create<K extends Kind>(kind: K, fields: object): Promise<Inventory[K][number]> {
    const key = kind.slice(0, -1);
    const made = (await this.call(SERVICE_OF[kind], "POST", `/${kind}`, { [key]: fields }))[key];
    return kind === "ports" ? made : this.reach(kind, made.id, kind === "servers" ? "ACTIVE" : "available");
  }

  reach<K extends Kind>(kind: K, id: string, wanted: string): Promise<Inventory[K][number]> {
    return this.until(`${id} to be ${wanted}`, async () => {
      const found = await this.get(kind, id);
      const { status = "error" } = (found ?? {}) as { status?: string };
      if (status === wanted) return found;
      if (status.toLowerCase() === "error") throw new Error(`${id} failed: ${JSON.stringify(found)}`);
      return undefined;
    });
  }

  /** Deletes a resource, and waits until it is gone. */
  async remove(kind: Kind, id: string) {
    await this.until(`${id} to go`, async () => (await this.#tryToRemove(kind, id)) || undefined);
  }

  /** Waits for a deletion that is under way. */
  async gone(kind: Kind, id: string) {
    await this.until(`${id} to go`, async () => ((await this.get(kind, id)) ? undefined : true));
  }

  /** Looks again while a volume stays: a stopped driver's last request can still make a server that takes it. */
  async removeAll(look: () => Promise<Inventory>) {
    const removeServers = ({ servers }: Inventory) => Promise.all(servers.map(({ id }) => this.remove("servers", id)));
    const found = await look();
    await removeServers(found);
    await Promise.all(found.ports.map(({ id }) => this.remove("ports", id)));
    await this.until(`the volumes among ${found.volumes.map(({ id }) => id)} to go`, async () => {
      const gone = await Promise.all(found.volumes.map(({ id }) => this.#tryToRemove("volumes", id)));
      if (gone.every(Boolean)) return true;
      await removeServers(await look());
      return undefined;
    });
  }

  /** Nova lists a server that it has just deleted as DELETED for a moment, so this waits until that has gone too. */
  servers(query: Record<string, string> = {}): Promise<Server[]> {
    return this.until("deleted servers to leave the list", async () => {
      const servers = await this.list("servers", query);
      return servers.some(({ status }) => status === "DELETED") ? undefined : servers;
    });
  }

  /** Everything in the project. */
  async inventory(): Promise<Inventory> {
    const [servers, ports, volumes] = await Promise.all([this.servers(), this.list("ports"), this.list("volumes")]);
    return { servers, ports, volumes };
  }

  /** What has one of these names, with the nameless ports and volumes that Nova made for such servers. */
  async named(names: string[]): Promise<Inventory> {
    if (names.length === 0) return { servers: [], ports: [], volumes: [] };
    // Nova is slow to list every server. It takes a name as a pattern, but one without alternatives.
    const stems = new Set(names.map((name) => name.replace(/([-.]\d+)+$/, "")));
    const [ports, volumes, ...pages] = await Promise.all([
      this.list("ports"),
      this.list("volumes"),
      ...[...stems].map((stem) => this.servers({ name: `^${stem}` })),
    ]);
    const isNamed = ({ name }: Named) => names.includes(name);
    const servers = [...new Map(pages.flat().map((server) => [server.id, server])).values()].filter(isNamed);
    const ids = servers.map(({ id }) => id);
    return {
      servers,
      ports: ports.filter((port) => isNamed(port) || ids.includes(port.device_id)),
      volumes: volumes.filter(
        (one) => isNamed(one) || one.attachments.some(({ server_id }) => ids.includes(server_id)),
      ),
    };
  }

  until<T>(what: string, look: () => Promise<T | undefined>): Promise<T> {
    return poll({ clock: this.#clock, signal: new AbortController().signal, timeoutMs: 4 * MINUTE, what }, look);
  }

  /** Whether it is gone. A volume answers 400 for as long as it is busy. */
  async #tryToRemove(kind: Kind, id: string) {
    await this.call(SERVICE_OF[kind], "DELETE", `/${kind}/${id}`, undefined, [400, 404, 409]);
    return !(await this.get(kind, id));
  }

  async #logIn() {
    const { authURL, domain, project, user } = this.#account;
    const inDomain = { domain: { name: domain.name } };
    const response = await this.#send("POST", `${authURL}/auth/tokens`, {
      auth: {
        identity: {
          methods: ["password"],
          password: { user: { name: user.name, password: user.password, ...inDomain } },
        },
        scope: { project: { name: project.name, ...inDomain } },
      },
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`the login at ${authURL} failed: ${response.status} ${text}`);
    return response.headers.get("x-subject-token") ?? "";
  }

  #send(method: string, url: string, body: unknown, headers = {}) {
    return this.#fetch(
      new Request(url, {
        method,
        headers: { "user-agent": "test", "content-type": "application/json", ...headers },
        body: body === undefined ? null : JSON.stringify(body),
      }),
    );
  }
}

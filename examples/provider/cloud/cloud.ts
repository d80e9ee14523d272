/** ToyCloud, an invented cloud that lives in memory. It stands for the real cloud that your provider would call. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export const TOKEN = "not-a-real-secret";
const IMAGES = [{ name: "debian-12" }];

interface Named {
  name: string;
  tags: Record<string, string>;
}

export interface Disk extends Named {
  id: string;
  image: string;
  sizeGiB: number;
  /** The server that it is attached to. */
  serverId?: string | undefined;
  /** Whether any server has ever had it, so that it may hold data. */
  used: boolean;
}

export interface Server extends Named {
  id: string;
  diskId: string;
  readyAt: number;
}

class Refusal extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export class ToyCloud {
  readonly servers = new Map<string, Server>();
  readonly disks = new Map<string, Disk>();
  /** While it is true, no host has room for a server. */
  full = false;
  diskQuota = 100;
  buildMs = 2000;
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  addDisk({ name, tags, image, sizeGiB }: Omit<Disk, "id" | "used">): Disk {
    if (this.disks.size >= this.diskQuota) throw new Refusal(409, "disk_quota", "the account may have no more disks");
    const disk = { id: randomUUID(), name, tags, image, sizeGiB, used: false };
    this.disks.set(disk.id, disk);
    return disk;
  }

  addServer({ name, tags, diskId }: Omit<Server, "id" | "readyAt">): Server {
    const disk = this.#freeDisk(diskId);
    if (this.full) throw new Refusal(409, "no_capacity", "all hosts are full");
    const server = { id: randomUUID(), name, tags, diskId, readyAt: this.#now() + this.buildMs };
    this.servers.set(server.id, server);
    Object.assign(disk, { serverId: server.id, used: true });
    return server;
  }

  /** Its disks stay. */
  removeServer(id: string): void {
    this.servers.delete(find(this.servers, id).id);
    for (const disk of this.disks.values()) if (disk.serverId === id) disk.serverId = undefined;
  }

  stateOf({ readyAt }: Server): "building" | "running" {
    return this.#now() < readyAt ? "building" : "running";
  }

  /** Serves the API on loopback. */
  async listen(port: number): Promise<{ url: string; close(): void }> {
    const listener = createServer(async (request, response) => {
      const [status, body] = await this.#answer(request).then(
        (result) => [200, result ?? {}],
        ({ status = 400, code = "bad_request", message }) => [status, { error: { code, message } }],
      );
      response.writeHead(status, { "content-type": "application/json", "x-request-id": randomUUID() });
      response.end(JSON.stringify(body));
    });
    await once(listener.listen(port, "127.0.0.1"), "listening");
    return { url: `http://127.0.0.1:${(listener.address() as AddressInfo).port}`, close: () => listener.close() };
  }

  async #answer(request: IncomingMessage): Promise<unknown> {
    if (request.headers.authorization !== `Bearer ${TOKEN}`) throw new Refusal(401, "bad_token", "unknown token");
    const [, collection, id = ""] = (request.url ?? "").split("/");
    const shown = (server: Server): object => ({ ...server, state: this.stateOf(server) });
    switch (`${request.method} /${collection}${id && "/ID"}`) {
      case "GET /images":
        return IMAGES;
      case "GET /disks":
        return [...this.disks.values()];
      case "POST /disks":
        return this.addDisk((await json(request)) as Disk);
      case "GET /disks/ID":
        return find(this.disks, id);
      case "DELETE /disks/ID":
        return void this.disks.delete(this.#freeDisk(id).id);
      case "GET /servers":
        return [...this.servers.values()].map(shown);
      case "POST /servers":
        return shown(this.addServer((await json(request)) as Server));
      case "GET /servers/ID":
        return shown(find(this.servers, id));
      case "DELETE /servers/ID":
        return this.removeServer(id);
      // So that you can try a capacity shortage.
      case "PUT /capacity/ID":
        this.full = id === "full";
        return { full: this.full };
      default:
        throw new Refusal(400, "bad_request", "there is no such operation");
    }
  }

  #freeDisk(id: string): Disk {
    const disk = find(this.disks, id);
    if (disk.serverId) throw new Refusal(409, "in_use", `disk ${id} is attached`);
    return disk;
  }
}

function find<T>(all: Map<string, T>, id: string): T {
  const found = all.get(id);
  if (!found) throw new Refusal(404, "not_found", `there is no ${id}`);
  return found;
}

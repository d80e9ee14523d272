/** Logins and privileges, for one user and that user's token. */
import { randomUUID } from "node:crypto";
import * as z from "zod";
import type { Cluster } from "./model.js";
import { type Call, Failure, read } from "./wire.js";

const TICKET_LIFETIME_MS = 2 * 3_600_000;
/** Proxmox delays every 401 by this long, to slow down password guessing. */
const DENIAL_DELAY_MS = 3000;
const DEFAULT_PATHS = ["/", "/access", "/nodes", "/pool", "/sdn", "/storage", "/vms"];

export class Access {
  readonly username = "mcm@pve";
  readonly password = "simulated-password";
  readonly tokenID = "mcm@pve!driver";
  readonly tokenSecret = "5e1f7a3c-0b6d-4c2e-9a48-51d0c7e3b9f2";
  /**
   * Privileges by path. An entry also applies below its path, and replaces inherited ones. An empty one is NoAccess.
   */
  acl: Record<string, string[]> = {};
  readonly tickets = new Map<string, { csrf: string; expiresAt: number }>();
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  async login(call: Pick<Call, "parameters">): Promise<object> {
    const { username, password } = read(call, { username: z.string(), password: z.string() });
    if (username !== this.username || password !== this.password) return this.#deny("authentication failure");
    const [ticket, csrf] = [`PVE:${username}:6798A23B::${btoa(randomUUID())}`, `6798A23B:${btoa(randomUUID())}`];
    this.tickets.set(ticket, { csrf, expiresAt: this.#cluster.clock.now() + TICKET_LIFETIME_MS });
    return { username, ticket, CSRFPreventionToken: csrf };
  }

  /** Returns the user or token that the request authenticates as, or throws a 401. */
  async authenticate({ headers, method, url }: Request): Promise<string> {
    const token = headers.get("authorization");
    if (token === `PVEAPIToken=${this.tokenID}=${this.tokenSecret}`) return this.tokenID;
    if (token) return this.#deny("invalid token value!");
    const [, cookie] = /PVEAuthCookie=([^;]+)/.exec(headers.get("cookie") ?? "") ?? [];
    if (!cookie) return this.#deny("No ticket");
    const ticket = this.tickets.get(decodeURIComponent(cookie));
    if (!ticket || ticket.expiresAt < this.#cluster.clock.now())
      return this.#deny("permission denied - invalid PVE ticket");
    const isExempt = method === "GET" || url.endsWith("/upload");
    if (isExempt || headers.get("csrfpreventiontoken") === ticket.csrf) return this.username;
    return this.#deny("Permission denied - invalid csrf token");
  }

  privileges(path: string): string[] {
    const pool = path.startsWith("/vms/") && this.#cluster.guests.get(Number(path.slice(5)))?.pool;
    const viaPool = pool ? this.#inherited(`/pool/${pool}`) : undefined;
    const own = this.#inherited(path);
    return own?.length === 0 || viaPool?.length === 0 ? [] : [...(own ?? []), ...(viaPool ?? [])];
  }

  permissions(call: Call): object {
    const { path } = read(call, { path: z.string().optional() });
    const all = [...DEFAULT_PATHS, ...Object.keys(this.acl)].filter((one) => this.privileges(one).length > 0);
    const flags = (one: string): object => Object.fromEntries(this.privileges(one).map((privilege) => [privilege, 1]));
    return Object.fromEntries((path ? [path] : all).map((one) => [one, flags(one)]));
  }

  #inherited(path: string): string[] | undefined {
    return this.acl[path] ?? (path === "/" ? undefined : this.#inherited(path.replace(/\/[^/]*$/, "") || "/"));
  }

  async #deny(reason: string): Promise<never> {
    await this.#cluster.clock.sleep(DENIAL_DELAY_MS);
    throw new Failure(reason, 401);
  }
}

/** The calls that we make. A write returns its task's UPID, if it has one. */
import { createHash } from "node:crypto";
import * as z from "zod";
import { DriverError, type Runtime } from "../../../kit/index.js";
import { type Batcher, createBatcher } from "../../../support/batcher.js";
import { MINUTE, SECOND } from "../../../support/clock.js";
import { path, type Query } from "../../../support/http/client.js";
import { Lookups } from "../../shared/lookups.js";
import { UnstartedClones } from "../../shared/unstarted-clones.js";
import { Ledger } from "../ledger.js";
import { Refusals } from "../refusals.js";
import type { Credentials } from "../secret.js";
import { type ApiRequest, Session } from "./session.js";
import { Tasks, upidSchema } from "./tasks.js";
import {
  type Cluster,
  type Config,
  configSchema,
  type Guest,
  type GuestInterface,
  guestSchema,
  interfacesSchema,
  type Mapping,
  mappingSchema,
  nodeSchema,
  type Power,
  powerSchema,
  type StorageAddress,
  storageSchema,
  type TagPolicy,
  tagPolicySchema,
  type VmAddress,
  type Volume,
} from "./types.js";

/** Templates and devices rarely change, and one wave of creates reads each once. */
const LOOKUP_LIFETIME_MS = MINUTE;
/** Proxmox gives a silent guest agent 3 s. */
const AGENT_TIMEOUT_MS = 5 * SECOND;

/** By path, then by privilege: 1 if it also holds below that path. */
export type Permissions = Record<string, Record<string, number>>;
export type Parameters = Record<string, string | number | undefined>;

interface Clone {
  vmid: number;
  uuid: string;
  /** Of the task that made it. */
  upid: string;
  /** Each node has a history of its own, so the proof holds only here. */
  node: string;
  /** The `shapeOf` its class. */
  shape: string;
}

const permissionsSchema = z.record(z.string(), z.record(z.string(), z.coerce.number()));

export class Connection {
  readonly tasks: Tasks;
  readonly lookups: Lookups;
  readonly ledger: Ledger;
  readonly refusals: Refusals;
  readonly unstarted: UnstartedClones<Clone>;
  /** A token never is, not even root's. */
  readonly isRoot: boolean;
  readonly #urls: string[];
  readonly #runtime: Runtime;
  readonly #session: Session;
  readonly #clusters: Batcher<Cluster>;

  constructor(runtime: Runtime, credentials: Credentials, others: Connection[]) {
    const { clock } = runtime;
    // Classes with tokens of their own still share the nodes' memory.
    const twin = others.find((other) => other.#urls.some((url) => credentials.urls.includes(url)));
    this.ledger = twin?.ledger ?? new Ledger(clock);
    this.refusals = twin?.refusals ?? new Refusals();
    this.unstarted = twin?.unstarted ?? new UnstartedClones();
    this.isRoot = "username" in credentials.login && credentials.login.username === "root@pam";
    this.#urls = credentials.urls;
    this.#runtime = runtime;
    this.#session = new Session(runtime, credentials);
    this.tasks = new Tasks(runtime, this.#session);
    this.lookups = new Lookups(runtime, LOOKUP_LIFETIME_MS);
    this.#clusters = createBatcher({
      clock,
      // All callers ask for the same key, so no batch is ever full.
      limit: 2,
      load: async (_, signal) => {
        const cluster = await this.#loadCluster(signal);
        return (): Cluster => cluster;
      },
    });
  }

  /** Every node, guest and storage, from a request that began after this call. Concurrent callers share it. */
  cluster(signal: AbortSignal): Promise<Cluster> {
    return this.#clusters("", signal);
  }

  async version(signal: AbortSignal): Promise<string> {
    return (await this.#get("/version", z.object({ version: z.string() }), signal)).version;
  }

  /** Our own privileges: on `aclPath`, or else on every path that has an ACL. */
  permissions(aclPath: string | undefined, signal: AbortSignal): Promise<Permissions> {
    return this.#get("/access/permissions", permissionsSchema, signal, { path: aclPath });
  }

  async hasPrivilege(privilege: string, aclPath: string, signal: AbortSignal): Promise<boolean> {
    return (await this.permissions(aclPath, signal))[aclPath]?.[privilege] !== undefined;
  }

  /** Whether any guest has the VMID. Unlike the lists, this answer does not depend on our privileges. */
  async isTaken(vmid: number, signal: AbortSignal): Promise<boolean> {
    try {
      await this.#get("/cluster/nextid", z.union([z.string(), z.number()]), signal, { vmid });
      return false;
    } catch (error) {
      if (error instanceof DriverError && error.message.includes(`VM ${vmid} already exists`)) return true;
      throw error;
    }
  }

  pools(signal: AbortSignal): Promise<string[]> {
    return this.#get("/pools", namesIn("poolid"), signal);
  }

  bridges(node: string, signal: AbortSignal): Promise<string[]> {
    return this.#get(path`/nodes/${node}/network`, namesIn("iface"), signal, { type: "any_bridge" });
  }

  cpuTypes(node: string, signal: AbortSignal): Promise<string[]> {
    return this.#get(path`/nodes/${node}/capabilities/qemu/cpu`, namesIn("name"), signal);
  }

  config(vm: VmAddress, signal: AbortSignal): Promise<Config> {
    return this.#get(`${vmPath(vm)}/config`, configSchema, signal);
  }

  /** Up to a minute old, but read again once the tags change, as they do when a driver gives a clone its settings. */
  recentConfig(guest: Guest, signal: AbortSignal): Promise<Config> {
    return this.lookups.get(`${vmPath(guest)} ${guest.tags}`, signal, (shared) => this.config(guest, shared));
  }

  /** Those that the login has a privilege on. */
  pciMappings(signal: AbortSignal): Promise<Mapping[]> {
    const path = "/cluster/mapping/pci";
    return this.lookups.get(path, signal, (shared) => this.#get(path, z.array(mappingSchema), shared));
  }

  tagPolicy(signal: AbortSignal): Promise<TagPolicy> {
    return this.#get("/cluster/options", tagPolicySchema, signal);
  }

  powerOf(vm: VmAddress, signal: AbortSignal): Promise<Power> {
    return this.#get(`${vmPath(vm)}/status/current`, powerSchema, signal);
  }

  async isRunning(vm: VmAddress, signal: AbortSignal): Promise<boolean> {
    return (await this.powerOf(vm, signal)).running;
  }

  async guestInterfaces(vm: VmAddress, signal: AbortSignal): Promise<GuestInterface[]> {
    const request = { path: `${vmPath(vm)}/agent/network-get-interfaces`, attempts: 1, timeoutMs: AGENT_TIMEOUT_MS };
    return (await this.#session.call({ method: "GET", ...request }, interfacesSchema, signal)).result;
  }

  isos(place: StorageAddress, signal: AbortSignal): Promise<Volume[]> {
    const schema = z.array(
      z.object({ volid: z.string(), size: z.coerce.number().default(0), ctime: z.coerce.number().optional() }),
    );
    return this.#get(`${storagePath(place)}/content`, schema, signal, { content: "iso" });
  }

  clone(template: VmAddress, json: Parameters, signal: AbortSignal): Promise<string> {
    const needs = `VM.Clone on /vms/${template.vmid} and VM.Allocate on /vms${json.pool ? ` or /pool/${json.pool}` : ""}`;
    return this.#start({ method: "POST", path: `${vmPath(template)}/clone`, json, needs }, signal);
  }

  async configure(vm: VmAddress, json: Parameters, signal: AbortSignal): Promise<undefined> {
    await this.#session.call({ method: "PUT", path: `${vmPath(vm)}/config`, json }, z.null(), signal);
  }

  /** For settings that make a disk, which can take longer than a request may. */
  configureInTask(vm: VmAddress, json: Parameters, signal: AbortSignal): Promise<string> {
    return this.#start({ method: "POST", path: `${vmPath(vm)}/config`, json }, signal);
  }

  async addToHa({ vmid }: VmAddress, signal: AbortSignal): Promise<undefined> {
    const json = { sid: `vm:${vmid}`, state: "started" };
    await this.#session.call({ method: "POST", path: "/cluster/ha/resources", json }, z.null(), signal);
  }

  async removeFromHa({ vmid }: VmAddress, signal: AbortSignal): Promise<undefined> {
    await this.#session.call({ method: "DELETE", path: path`/cluster/ha/resources/${`vm:${vmid}`}` }, z.null(), signal);
  }

  resize(vm: VmAddress, json: Parameters, signal: AbortSignal): Promise<string> {
    return this.#start({ method: "PUT", path: `${vmPath(vm)}/resize`, json }, signal);
  }

  power(vm: VmAddress, action: "start" | "stop", signal: AbortSignal): Promise<string> {
    return this.#start({ method: "POST", path: `${vmPath(vm)}/status/${action}`, json: {} }, signal);
  }

  /** For a stopped VM. Its local disks go to the storages of the same names. */
  migrate(vm: VmAddress, target: string, signal: AbortSignal): Promise<string> {
    return this.#start({ method: "POST", path: `${vmPath(vm)}/migrate`, json: { target } }, signal);
  }

  /** Frees only the disks that the VM both owns and names. `purge` takes it out of HA and backup jobs. */
  destroy(vm: VmAddress, signal: AbortSignal): Promise<string> {
    return this.#start({ method: "DELETE", path: vmPath(vm), query: { purge: 1 } }, signal);
  }

  uploadIso(place: StorageAddress, fileName: string, image: Buffer, signal: AbortSignal): Promise<string> {
    const checksum = createHash("sha256").update(image).digest("hex");
    // No file holds its own checksum.
    const boundary = `mcm-${checksum}`;
    const part = `--${boundary}\r\nContent-Disposition: form-data; name=`;
    // Proxmox's parser wants the parts in exactly this order.
    const fields = Object.entries({ content: "iso", "checksum-algorithm": "sha256", checksum });
    const head = fields.map(([name, value]) => `${part}"${name}"\r\n\r\n${value}\r\n`).join("");
    const file = `${part}"filename"; filename="${fileName}"\r\nContent-Type: application/octet-stream\r\n\r\n`;
    const body = Buffer.concat([Buffer.from(head + file), image, Buffer.from(`\r\n--${boundary}--\r\n`)]);
    const headers = { "content-type": `multipart/form-data; boundary=${boundary}` };
    const needs = `Datastore.AllocateTemplate on /storage/${place.storage}`;
    return this.#start({ method: "POST", path: `${storagePath(place)}/upload`, headers, body, needs }, signal);
  }

  deleteVolume(place: StorageAddress, volid: string, signal: AbortSignal): Promise<string> {
    return this.#start({ method: "DELETE", path: storagePath(place) + path`/content/${volid}` }, signal);
  }

  close(): void {
    this.#session.close();
  }

  async #loadCluster(signal: AbortSignal): Promise<Cluster> {
    const seenAt = this.#runtime.clock.now();
    const entries = await this.#get("/cluster/resources", z.array(z.looseObject({ type: z.string() })), signal);
    // The list silently leaves out what we may not see, and that must not pass for absence or for free memory.
    if (!(await this.permissions("/vms", signal))["/vms"]?.["VM.Audit"]) {
      throw new DriverError("PermissionDenied", "VM.Audit on /vms, with propagation, is needed to see every guest");
    }
    const of = <S extends z.ZodType>(schema: S, ...types: string[]): z.output<S>[] =>
      entries.filter(({ type }) => types.includes(type)).map((entry) => schema.parse(entry));
    const nodes = of(nodeSchema, "node");
    if (nodes.length === 0) throw new DriverError("Unavailable", "GET /cluster/resources lists no node");
    const guests = new Map(of(guestSchema, "qemu", "lxc").map((guest) => [guest.vmid, guest]));
    return { seenAt, nodes, guests, storages: of(storageSchema, "storage") };
  }

  #get<S extends z.ZodType>(path: string, schema: S, signal: AbortSignal, query?: Query): Promise<z.output<S>> {
    return this.#session.call({ method: "GET", path, query }, schema, signal);
  }

  #start(request: ApiRequest, signal: AbortSignal): Promise<string> {
    return this.#session.call(request, upidSchema, signal);
  }
}

function vmPath({ node, vmid }: VmAddress): string {
  return path`/nodes/${node}/qemu/${vmid}`;
}

function storagePath({ node, storage }: StorageAddress): string {
  return path`/nodes/${node}/storage/${storage}`;
}

function namesIn(key: string): z.ZodType<string[]> {
  return z.array(z.looseObject({})).transform((entries) => entries.map((entry) => String(entry[key])));
}

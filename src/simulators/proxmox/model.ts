/** The state of a simulated Proxmox VE cluster. Tests may change it directly. */

import type { Clock } from "../../support/clock.js";
import { MIB } from "../../support/units.js";
import { Timeline } from "../shared/timeline.js";

/** How often Proxmox's statistics daemon, pvestatd, samples nodes, storages and guests. */
const SAMPLE_PERIOD_MS = 10_000;
/** How long the cluster remembers the last sample from a node that has gone. */
const SAMPLE_LIFETIME_MS = 300_000;

export type Config = Record<string, string>;

export interface Node {
  name: string;
  online: boolean;
  cpus: number;
  memoryBytes: number;
  /** What the host itself uses. A start fails when this and the running guests leave too little. */
  hostBytes: number;
  /** How far beyond its memory the kernel lets guests start. Default 0. */
  overcommitBytes?: number;
  bridges: string[];
  /** Makes every start on the node fail with this line from QEMU. */
  startError?: string | undefined;
}

export interface Storage {
  id: string;
  type: "dir" | "nfs" | "lvm" | "lvmthin" | "rbd";
  shared: boolean;
  content: string[];
  /** The size on each node, or in total if the storage is shared. */
  totalBytes: number;
  /** The nodes that have this storage. Default: all. */
  nodes?: string[];
}

export interface Volume {
  /** True once a guest has run on the volume. It is for tests: the API does not show it. */
  booted?: boolean;
  /** On NFS, nodes other than `node` do not see the new file before `until`. */
  fresh?: { node: string; until: number };
  /** If true, the storage refuses to free the volume. */
  busy?: boolean;
  serial: number;
  volid: string;
  /** In seconds since the epoch. */
  ctime: number;
  /** The node that has the volume. Undefined on shared storage. */
  node: string | undefined;
  bytes: number;
  /** Less than `bytes` for a linked clone. */
  usedBytes: number;
  /** The content, if this is an uploaded file. */
  data?: Buffer;
}

export interface Guest {
  /** Unlike a VMID, never used twice. */
  serial: number;
  vmid: number;
  type: "qemu" | "lxc";
  node: string;
  config: Config;
  startedAt?: number | undefined;
  pool?: string | undefined;
  /** The name in its clone request, for tests. No endpoint shows it. */
  clonedAs?: string | undefined;
  /** Managed by HA. */
  ha?: boolean;
  /** The PCI addresses that its last start reserved. */
  devices?: string[];
}

export interface Task {
  upid: string;
  node: string;
  pid: number;
  type: string;
  id: string;
  user: string;
  startedAt: number;
  log: string[];
  endedAt?: number;
  exitStatus?: string;
}

/** How long things take, in milliseconds. */
export interface Durations {
  /** From the response with a task's ID (UPID) to the task's first step. */
  fork: number;
  /** Allocating a disk, during which the storage's lock is held. */
  allocate: number;
  /** Copying one disk, in a full clone or a migration. */
  copy: number;
  start: number;
  stop: number;
  /** A short step: a resize, an upload, the removal of a file, or each stage of a destroy. */
  short: number;
  /** From a start until the guest agent answers. */
  boot: number;
  /** Until the HA manager acts on a request. */
  ha: number;
  /** Until the other nodes see a new file on NFS. */
  nfs: number;
}

export class Cluster {
  readonly clock: Clock;
  readonly timeline: Timeline;
  /** Before 8.4, an error's text is in the status line alone. */
  version = "9.1.1";
  quorate = true;
  nodes: Node[] = [];
  storages: Storage[] = [];
  pools: string[] = [];
  pciMappings: Record<string, { node: string; path: string }[]> = {};
  readonly tagPolicy: { registered: string[]; userAllow: "free" | "existing" | "none" } = {
    registered: [],
    userAllow: "free",
  };
  /** Whether the daemon, under load, fails to start the worker for a task of this type. */
  failsToFork: ((type: string) => boolean) | undefined;
  volumes: Volume[] = [];
  readonly guests = new Map<number, Guest>();
  readonly tasks = new Map<string, Task>();
  /** The file locks that are held. `user.cfg` guards the pools and the ACLs. */
  readonly locks = new Set<string>();
  readonly durations: Durations = {
    fork: 20,
    allocate: 150,
    copy: 900,
    start: 300,
    stop: 200,
    short: 50,
    boot: 8000,
    ha: 10_000,
    nfs: 5000,
  };
  /** pvestatd's latest samples, by resource ID. A guest's sample is stored by VMID, and so outlives the guest. */
  readonly #samples = new Map<string, { time: number; values: Record<string, unknown> }>();
  #sampledAt = Number.NEGATIVE_INFINITY;
  #serial = 0;

  constructor(clock: Clock) {
    this.clock = clock;
    this.timeline = new Timeline(clock);
  }

  nextSerial(): number {
    return ++this.#serial;
  }

  node(name: string): Node | undefined {
    return this.nodes.find((node) => node.name === name);
  }

  storagesOn(node: string): Storage[] {
    return this.storages.filter(({ nodes }) => nodes?.includes(node) ?? true);
  }

  volumesOn(node: string, storage: string): Volume[] {
    return this.volumes.filter((one) => one.volid.startsWith(`${storage}:`) && (one.node ?? node) === node);
  }

  volume(node: string, volid: string): Volume | undefined {
    return this.volumes.find((one) => one.volid === volid && (one.node ?? node) === node);
  }

  addVolume(node: string, volid: string, bytes: number, more: Partial<Volume> = {}): Volume {
    const { shared, type } = this.storages.find(({ id }) => volid.startsWith(`${id}:`)) ?? {};
    const volume = {
      serial: this.nextSerial(),
      volid,
      ctime: Math.floor(this.timeline.now() / 1000),
      node: shared ? undefined : node,
      bytes,
      usedBytes: bytes,
      ...(type === "nfs" && { fresh: { node, until: this.timeline.now() + this.durations.nfs } }),
      ...more,
    };
    this.volumes.push(volume);
    return volume;
  }

  removeVolume(node: string, volid: string): void {
    const volume = this.volume(node, volid);
    this.volumes = this.volumes.filter((one) => one !== volume);
  }

  addGuest(guest: Omit<Guest, "serial" | "type"> & Partial<Guest>): Guest {
    const added: Guest = { type: "qemu", ...guest, serial: this.nextSerial() };
    this.guests.set(added.vmid, added);
    return added;
  }

  usedBytes(node: string, storage: string): number {
    return this.volumesOn(node, storage).reduce((sum, { usedBytes }) => sum + usedBytes, 0);
  }

  usedMemory({ name, hostBytes }: Node): number {
    const running = [...this.guests.values()].filter(({ node, startedAt }) => node === name && startedAt !== undefined);
    return running.reduce((sum, guest) => sum + memoryOf(guest), hostBytes);
  }

  sampleOf(id: string): Record<string, unknown> | undefined {
    const sample = this.#samples.get(id);
    return sample && this.timeline.now() - sample.time < SAMPLE_LIFETIME_MS ? sample.values : undefined;
  }

  /** Takes the sample that a timer would have taken by now. Call it before each change of the state. */
  sampleIfDue(): void {
    const time = this.timeline.now() - (this.timeline.now() % SAMPLE_PERIOD_MS);
    if (time > this.#sampledAt) this.sample(time);
  }

  sample(time = this.timeline.now()): void {
    this.#sampledAt = time;
    const put = (id: string, values: Record<string, unknown>): unknown => this.#samples.set(id, { time, values });
    for (const node of this.nodes.filter(({ online }) => online)) {
      const { name, cpus, memoryBytes } = node;
      put(`node/${name}`, { maxcpu: cpus, maxmem: memoryBytes, mem: Math.min(memoryBytes, this.usedMemory(node)) });
      for (const { id, totalBytes } of this.storagesOn(name)) {
        put(`storage/${name}/${id}`, { status: "available", maxdisk: totalBytes, disk: this.usedBytes(name, id) });
      }
    }
    for (const guest of this.guests.values()) {
      const { vmid, config, startedAt } = guest;
      if (!this.node(guest.node)?.online) continue;
      const status = startedAt === undefined ? "stopped" : "running";
      put(`vm/${vmid}`, {
        name: config.name ?? `VM ${vmid}`,
        status,
        template: Number(config.template ?? 0),
        maxmem: memoryOf(guest),
      });
    }
  }
}

export function memoryOf({ config }: Guest): number {
  return Number(config.memory?.replace("current=", "") ?? 512) * MIB;
}

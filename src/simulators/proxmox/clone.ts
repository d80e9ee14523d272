import { randomUUID } from "node:crypto";
import * as z from "zod";
import {
  checkBridge,
  checkLock,
  checkQuorum,
  type Drive,
  descriptionParameter,
  drivesIn,
  holding,
  loadGuest,
  NIC_KEY,
  nameParameter,
  newMac,
} from "./guests.js";
import { checkDevice } from "./mappings.js";
import type { Config, Guest } from "./model.js";
import { allocate, freeDiskName, loadStorage } from "./storage.js";
import { awaitUsers, fork, type Work } from "./tasks.js";
import { badParameter, boolean, type Call, Failure, read, vmidParameter } from "./wire.js";

/** A clone gives up on its new VMID's lock much sooner than other operations. */
const NEWID_LOCK_TIMEOUT_MS = 1000;

const shape = {
  newid: vmidParameter,
  name: nameParameter.optional(),
  description: descriptionParameter.optional(),
  pool: z.string().optional(),
  target: z.string().optional(),
  full: boolean.optional(),
  storage: z.string().optional(),
  format: z.enum(["raw", "qcow2", "vmdk"]).optional(),
};

type Order = z.output<z.ZodObject<typeof shape>>;

export function clone(call: Call): string {
  const order = read(call, shape);
  if (order.target === call.node) order.target = undefined;
  call.require(`/vms/${call.vmid}`, "VM.Clone");
  const mayAllocate =
    call.may(`/vms/${order.newid}`, "VM.Allocate") || (order.pool && call.may(`/pool/${order.pool}`, "VM.Allocate"));
  if (!mayAllocate) throw new Failure("Permission check failed", 403);
  check(call, order);
  return fork(call, "qmclone", call.vmid, () => holding(call, order.newid, run(call, order), NEWID_LOCK_TIMEOUT_MS));
}

/** The checks of a clone. Proxmox runs them before it responds, and again in the task. */
function check(
  call: Call,
  { newid, pool, target, storage, format, ...order }: Order,
): { source: Guest; full: boolean } {
  const { cluster, node } = call;
  if (pool && !cluster.pools.includes(pool))
    throw new Failure(`Permission check failed (pool '${pool}' does not exist)`, 403);
  if (target && !cluster.node(target)) throw new Failure(`no such cluster node '${target}'`);
  if (storage) {
    const { content, shared } = loadStorage(cluster, node, storage);
    if (!content.includes("images")) throw badParameter("storage", `storage '${storage}' does not support vm images`);
    if (target && loadStorage(cluster, target, storage) && !shared)
      throw new Failure(`can't clone to non-shared storage '${storage}'`);
  }
  checkQuorum(cluster);
  const source = loadGuest(call);
  checkLock(source);
  const full = order.full ?? !source.config.template;
  if (!full && (storage || format))
    throw new Failure(`parameter '${storage ? "storage" : "format"}' not allowed for linked clones`);

  const drives = attachedTo(source).filter((drive) => drive.storage);
  for (const drive of drives.filter(({ kind }) => kind === "disk")) {
    call.require(`/storage/${storage ?? drive.storage}`, "Datastore.AllocateSpace");
    if (full || loadStorage(cluster, node, drive.storage).type !== "lvm") continue;
    throw new Failure(`Linked clone feature is not supported for '${drive.volid}' (${drive.key})`);
  }
  for (const [key, value] of Object.entries(source.config)) checkDevice(call, key, value);
  for (const [key, value] of Object.entries(source.config)) if (NIC_KEY.test(key)) checkBridge(call, value);
  if (target && drives.some((drive) => !loadStorage(cluster, node, drive.storage).shared)) {
    throw new Failure(`can't clone VM to node '${target}' (VM uses local storage)`);
  }
  // Proxmox looks only in this node's own directory here, so it misses a VMID that is in use on another node.
  const holder = cluster.guests.get(newid);
  if (holder?.node === node && holder.type === "qemu")
    throw new Failure(`unable to create VM ${newid}: config file already exists`);
  return { source, full };
}

function* run(call: Call, order: Order): Work {
  const { cluster, node } = call;
  const { newid: vmid } = order;
  const { source, full } = check(call, order);
  if (cluster.guests.has(vmid)) {
    throw new Failure(
      `close (rename) atomic file '/etc/pve/nodes/${node}/qemu-server/${vmid}.conf' failed: File exists`,
    );
  }
  const stub = { lock: "clone", description: " qmclone temporary file" };
  const guest = cluster.addGuest({ vmid, node, config: stub, clonedAs: order.name });
  const drives = attachedTo(source).filter(({ kind }) => kind !== "cdrom");
  const config = copyOf(call, source, order);
  const made: string[] = [];
  try {
    for (const drive of drives) {
      const storage = loadStorage(cluster, node, order.storage ?? drive.storage);
      const volid = `${storage.id}:${drive.kind === "cloudinit" ? `vm-${vmid}-cloudinit` : freeDiskName(cluster, vmid)}`;
      const bytes = cluster.volume(node, drive.volid)?.bytes ?? 0;
      yield* allocate(cluster, node, storage, volid, bytes, full ? bytes : 0);
      made.push(volid);
      if (full && drive.kind === "disk") yield cluster.durations.copy;
      config[drive.key] = source.config[drive.key]?.replace(drive.volid, volid) ?? "";
      guest.config = { ...config, lock: "clone" };
    }
    guest.config = config;
    yield cluster.durations.short;
    guest.node = order.target ?? node;
    if (order.pool) yield* awaitUsers(cluster, `can't add VM ${vmid} to pool '${order.pool}'`);
    guest.pool = order.pool;
  } catch (error) {
    for (const volid of made) cluster.removeVolume(node, volid);
    // Proxmox removes the configuration file that it wrote, but misses it if it has moved to the target node.
    if (guest.node === node) cluster.guests.delete(vmid);
    throw error instanceof Failure ? new Failure(`clone failed: ${error.message}`) : error;
  }
}

/** A detached disk is neither checked nor copied. */
function attachedTo({ config }: Guest): Drive[] {
  return drivesIn(config).filter(({ key }) => !key.startsWith("unused"));
}

/** Copies the source's configuration, including tags and protection. The disks are added later, one by one. */
function copyOf({ cluster }: Call, source: Guest, { name, description }: Order): Config {
  const { template: _, ...config } = source.config;
  for (const { key, kind } of drivesIn(config)) if (kind !== "cdrom") delete config[key];
  for (const [key, value] of Object.entries(config))
    if (NIC_KEY.test(key)) config[key] = value.replace(/=[^,]*/, `=${newMac(cluster)}`);
  return {
    ...config,
    smbios1: `uuid=${randomUUID()}`,
    name: name ?? `Copy-of-VM-${config.name ?? source.vmid}`,
    ...(description && { description: description.trimEnd() }),
  };
}

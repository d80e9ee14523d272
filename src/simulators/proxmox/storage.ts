import { createHash } from "node:crypto";
import * as z from "zod";
import type { Cluster, Storage, Volume } from "./model.js";
import { fork, locked, type Work } from "./tasks.js";
import { badParameter, type Call, Failure, read } from "./wire.js";

export function loadStorage(cluster: Cluster, node: string, id: string): Storage {
  const storage = cluster.storages.find((one) => one.id === id);
  if (!storage) throw new Failure(`storage '${id}' does not exist`);
  if (!cluster.storagesOn(node).includes(storage))
    throw new Failure(`storage '${id}' is not available on node '${node}'`);
  return storage;
}

/** Finds a volume as Proxmox's `activate_volume` does, which can miss a new file on NFS. */
export function loadVolume(cluster: Cluster, node: string, volid: string): Volume {
  const volume = cluster.volume(node, volid);
  const isUnseen = volume?.fresh && volume.fresh.node !== node && cluster.timeline.now() < volume.fresh.until;
  if (!volume || isUnseen) throw new Failure(`volume '${volid}' does not exist`);
  return volume;
}

export function freeDiskName(cluster: Cluster, vmid: number): string {
  let index = 0;
  while (cluster.volumes.some(({ volid }) => volid.endsWith(`:vm-${vmid}-disk-${index}`))) index++;
  return `vm-${vmid}-disk-${index}`;
}

/** Makes a disk under the storage's lock. Only thick LVM notices at once that it is full. */
export function allocate(
  cluster: Cluster,
  node: string,
  storage: Storage,
  volid: string,
  bytes: number,
  usedBytes: number,
): Work {
  function* work(): Work {
    yield cluster.durations.allocate;
    const free = storage.totalBytes - cluster.usedBytes(node, storage.id);
    if (storage.type === "lvm" && free < bytes)
      throw new Failure(`not enough free space (${free / 1024} < ${bytes / 1024})`);
    cluster.addVolume(node, volid, bytes, { usedBytes });
  }
  const { id, shared } = storage;
  if (shared) return locked(cluster, id, `cfs-lock 'storage-${id}' error: got lock request timeout`, work());
  return locked(
    cluster,
    `${node}/${id}`,
    `can't lock file '/var/lock/pve-manager/pve-storage-${id}' - got timeout`,
    work(),
  );
}

export function listContent(call: Call, id: string): object[] {
  const { content } = read(call, { content: z.string().optional() });
  if (!call.may(`/storage/${id}`, "Datastore.AllocateSpace")) call.require(`/storage/${id}`, "Datastore.Audit");
  loadStorage(call.cluster, call.node, id);
  return call.cluster
    .volumesOn(call.node, id)
    .map(({ volid, bytes, data, ctime }) => ({
      volid,
      ctime,
      size: bytes,
      format: data ? "iso" : "raw",
      content: data ? "iso" : "images",
    }))
    .filter((volume) => volume.content === (content ?? volume.content));
}

export function upload(call: Call, id: string): string {
  const { cluster, node, file = Buffer.alloc(0) } = call;
  // Proxmox checks the privilege before it reads the upload, and its error does not say which one is missing.
  if (!call.may(`/storage/${id}`, "Datastore.AllocateTemplate")) throw new Failure("Permission check failed", 403);
  const {
    filename,
    checksum,
    "checksum-algorithm": algorithm,
  } = read(call, {
    content: z.literal("iso"),
    filename: z.string().max(255, "value may only be 255 characters long"),
    checksum: z.string().optional(),
    "checksum-algorithm": z.enum(["md5", "sha1", "sha224", "sha256", "sha384", "sha512"]).optional(),
  });
  const { type, content } = loadStorage(cluster, node, id);
  if (type !== "dir" && type !== "nfs") throw new Failure(`can't upload to storage type '${type}'`);
  if (!/\.(iso|img)$/i.test(filename)) throw badParameter("filename", "wrong file extension");
  if (!content.includes("iso")) throw new Failure(`storage '${id}' does not support 'iso' content`);
  const volid = `${id}:iso/${filename.replace(/[^\w.-]/g, "_")}`;

  // The entry node keeps the upload, and copies it to the node in the path.
  return fork({ ...call, node: call.entry }, "imgcopy", "", function* (): Work {
    const actual = algorithm && createHash(algorithm).update(file).digest("hex");
    if (actual !== checksum) throw new Failure(`checksum mismatch: got '${actual}' != expect '${checksum}'`);
    yield cluster.durations.short;
    const existing = cluster.volume(node, volid);
    if (existing) Object.assign(existing, { data: file, bytes: file.length });
    else cluster.addVolume(node, volid, file.length, { data: file });
  });
}

/** Succeeds also for a file that is missing, or in a VM's drive. */
export function deleteVolume(call: Call, id: string, volume: string): string {
  const { cluster, node } = call;
  read(call, {});
  call.require(`/storage/${id}`, "Datastore.Allocate");
  loadStorage(cluster, node, id);
  return fork(call, "imgdel", id, function* (): Work {
    yield cluster.durations.short;
    cluster.removeVolume(node, volume.includes(":") ? volume : `${id}:${volume}`);
  });
}

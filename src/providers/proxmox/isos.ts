/** The NoCloud ISO that carries a VM's user data. Proxmox's own cloud-init drive cannot be filled through the API. */
import { createHash } from "node:crypto";
import { drivesOf } from "./api/config.js";
import type { Cluster, Config, StorageAddress } from "./api/types.js";
import { change } from "./change.js";
import type { ClassContext, MachineContext } from "./context.js";
import { noCloudImage } from "./nocloud.js";
import { digest, isOfClass, marksOf, type Vm } from "./ownership.js";
import type { Basics, Spec } from "./spec.js";

/**
 * A file cannot carry metadata, so the ISO's name holds its ownership marks: a digest of the owner, the VMID, a digest
 * of the content, and the Machine's name.
 */
const ISO_VOLID = /^([^:]+):iso\/mcm-([0-9a-f]{16})-(\d+)-[0-9a-f]{8}-([a-z0-9.-]+)\.iso$/;

export interface Iso extends StorageAddress {
  volid: string;
  bytes: number;
  vmid: number;
  machine: string;
}

/** Returns an ISO with the call's user data, and uploads it unless an earlier attempt did. */
export async function ensureIso(context: MachineContext, spec: Spec, vm: Vm, isNew: boolean): Promise<Iso> {
  const { connection, basics, signal } = context;
  const storage = spec.isoStorage;
  const image = noCloudImage(spec, vm, context.secret.userData ?? Buffer.alloc(0));
  const content = createHash("sha256").update(image).digest("hex").slice(0, 8);
  const fileName = `mcm-${ownerDigest(basics)}-${vm.vmid}-${content}-${vm.marks.machine}.iso`;
  const volid = `${storage}:iso/${fileName}`;
  const place = { node: vm.node, storage };
  const isDone = async (): Promise<boolean> =>
    (await connection.isos(place, signal)).some((volume) => volume.volid === volid && volume.size === image.length);

  if (!isNew && (await isDone())) context.reused("iso");
  else {
    const what = `the upload of the user data to storage ${storage}`;
    await change(context, { what, send: () => connection.uploadIso(place, fileName, image, signal), isDone });
    context.made("iso");
  }
  return { ...place, volid, bytes: image.length, vmid: vm.vmid, machine: vm.marks.machine };
}

/** Lists the ISOs of the class's cluster on one storage of one node. */
export async function isosAt({ connection, basics, signal }: ClassContext, place: StorageAddress): Promise<Iso[]> {
  return (await connection.isos(place, signal)).flatMap(
    ({ volid, size }) => parseIso(basics, place.node, volid, size) ?? [],
  );
}

/**
 * Returns where to list the class's ISOs: a shared storage on any one node, or a local storage on each node that is up.
 */
export function isoPlaces({ isoStorage }: Basics, { nodes, storages }: Cluster): StorageAddress[] {
  const isOnline = (name: string): boolean => nodes.some(({ node, status }) => node === name && status === "online");
  const places = storages.filter(
    (one) => one.storage === isoStorage && one.status === "available" && isOnline(one.node),
  );
  return places[0]?.shared ? places.slice(0, 1) : places;
}

export function attachedIsos(basics: Basics, { node, config }: Vm): Iso[] {
  return drivesOf(config).flatMap(({ volid, bytes }) => parseIso(basics, node, volid, bytes) ?? []);
}

/** The VM's ISOs: the one in its drive, and any that was uploaded but never attached. */
export async function isosOf(context: MachineContext, vm: Vm, cluster: Cluster): Promise<Iso[]> {
  const attached = attachedIsos(context.basics, vm);
  const names = [context.basics.isoStorage, ...attached.map(({ storage }) => storage)];
  const places = cluster.storages.filter(
    ({ node, storage, content }) => node === vm.node && names.includes(storage) && content.includes("iso"),
  );
  // Also include an attached ISO on a storage that we may not list. It holds a bootstrap token, so it must be deleted.
  const unlisted = attached.filter(({ storage }) => !places.some((place) => place.storage === storage));
  const listed = (await Promise.all(places.map((place) => isosAt(context, place)))).flat();
  return [...listed, ...unlisted].filter(({ vmid, machine }) => vmid === vm.vmid && machine === vm.marks.machine);
}

export async function removeIso(context: MachineContext, iso: Iso): Promise<void> {
  await change(context, {
    what: `the removal of ${iso.volid}`,
    send: () => context.connection.deleteVolume(iso, iso.volid, context.signal),
    isDone: async () => !(await isosAt(context, iso)).some(({ volid }) => volid === iso.volid),
  });
}

/**
 * Whether the guest that now has the ISO's VMID is the VM that the ISO was made for, even if we no longer own that VM.
 */
export function isIsoOf(basics: Basics, { volid, vmid, machine }: Iso, config: Config): boolean {
  const marks = marksOf(vmid, config);
  // In another installation, a Machine of the same name picks the same VMID, so the owner must match too. An ISO of
  // format version 1 could belong to either installation, so for those the name is enough.
  const isNamesake = marks?.machine === machine && (isOfClass(basics, marks) || !volid.includes(ownerDigest(basics)));
  return isNamesake || drivesOf(config).some((drive) => drive.volid === volid);
}

export function isUserDataIso(volid: string): boolean {
  return ISO_VOLID.test(volid);
}

/**
 * Parses an ISO's name if it is this cluster's. The second digest is format version 1's, without namespace and region.
 */
function parseIso(basics: Basics, node: string, volid: string, bytes: number): Iso | undefined {
  const [, storage = "", owner, vmid, machine = ""] = ISO_VOLID.exec(volid) ?? [];
  return [ownerDigest(basics), digest(16, basics.cluster, basics.role)].includes(owner ?? "")
    ? { node, storage, volid, bytes, vmid: Number(vmid), machine }
    : undefined;
}

function ownerDigest({ cluster, role, namespace, region }: Basics): string {
  return digest(16, cluster, role, namespace, region);
}

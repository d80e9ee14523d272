/** Resolves the names in a providerSpec: on which nodes its VMs can be made, and from which template. */
import { DriverError, type Fault, type FieldPath, formatFault } from "../../kit/index.js";
import { groupBy } from "../../support/group.js";
import { didYouMean } from "../../support/nearest.js";
import { sum } from "../../support/sum.js";
import { GIB } from "../../support/units.js";
import { type Drive, drivesOf } from "./api/config.js";
import { type Cluster, type Node, type Storage, storageAt } from "./api/types.js";
import type { ClassContext } from "./context.js";
import { addDevices } from "./devices.js";
import type { Obstacle, Site, Sites } from "./site.js";
import type { Spec } from "./spec.js";
import { findTemplates, type Template } from "./templates.js";
import { unlisted } from "./unlisted.js";

/**
 * These storage types hold only raw disks. A clone falls back to raw there, but creating a disk in another format
 * fails.
 */
const RAW_ONLY = ["lvmthin", "zfs", "zfspool"];

export async function findSites(context: ClassContext, spec: Spec, cluster: Cluster): Promise<Sites> {
  const { templates, faults: templateFaults, outages } = await findTemplates(context, spec, cluster);
  const found: Sites = { sites: [], templates, faults: [...templateFaults], unfit: [], outages };
  found.faults.push(...nodeFaults(spec, cluster), ...(await storageFaults(context, spec, cluster, templates)));
  if (found.faults.length > 0 || templates.length === 0) return found;

  for (const node of cluster.nodes.filter(({ node }) => spec.nodes?.includes(node) ?? true)) {
    const verdict = judge(spec, cluster, templates, node);
    if (typeof verdict === "string") found.outages.push(verdict);
    else if ("message" in verdict) found.unfit.push(verdict);
    else found.sites.push(verdict);
  }
  await addDevices(context, spec, cluster, found);
  // No node fits and none is merely down, so waiting would not help. Report the reasons as errors of the class.
  if (found.sites.length === 0 && found.outages.length === 0) found.faults.push(...found.unfit.splice(0));
  return found;
}

export function refusalOf(faults: Obstacle[]): DriverError {
  const code = faults.some(({ denied }) => denied) ? "PermissionDenied" : "InvalidArgument";
  return new DriverError(code, faults.map(formatFault).join("; "));
}

function judge(spec: Spec, cluster: Cluster, templates: Template[], node: Node): Site | Obstacle | string {
  const name = node.node;
  const unfit = (message: string, ...path: FieldPath): Obstacle => ({ path: ["providerSpec", ...path], message });
  if (node.status !== "online") return `node ${name} is ${node.status === "offline" ? "offline" : "not reporting"}`;
  if (node.maxmem === undefined) {
    return { ...unfit(`Sys.Audit on /nodes/${name} is needed to see the node's memory`, "nodes"), denied: true };
  }
  if (spec.cores * spec.sockets > (node.maxcpu ?? 0))
    return unfit(`node ${name} has only ${node.maxcpu} CPUs`, "cores");

  const storageOn = (id: string | undefined): Storage | undefined => storageAt(cluster, name, id);
  const isShared = (id: string | undefined): boolean => id === undefined || Boolean(storageOn(id)?.shared);
  const attachedTo = ({ config }: Template): Drive[] => drivesOf(config).filter(({ kind }) => kind !== "unused");
  const inReach = [
    ...templates.filter((one) => one.node === name),
    ...templates.filter((one) => [spec.clone, ...attachedTo(one)].every(({ storage }) => isShared(storage))),
  ];
  const [nearest] = inReach;
  if (!nearest)
    return unfit(`node ${name} has no such template, and only shared storage clones across nodes`, "template");
  // Proxmox copies a clone on the template's node and moves it afterwards, so that node needs the storage too.
  const template =
    inReach.find((one) => storageAt(cluster, one.node, spec.clone.storage ?? one.root.storage)) ?? nearest;
  const rootID = spec.clone.storage ?? template.root.storage ?? "";
  if (!storageAt(cluster, template.node, rootID)) {
    const role = template.node === name ? "" : `, where template ${template.vmid} is copied,`;
    return unfit(`node ${template.node}${role} has no storage ${rootID}`, "clone", "storage");
  }

  const growth = spec.rootDisk ? spec.rootDisk.sizeGiB * GIB - template.root.bytes : 0;
  const cloned = drivesOf(template.config).filter(({ kind }) => kind === "disk");
  const needs = [
    { id: rootID, bytes: growth, isLinked: !spec.clone.full, path: ["clone", "storage"] },
    ...cloned.map(({ storage, bytes }) => {
      return { id: spec.clone.storage ?? storage ?? rootID, bytes, isLinked: !spec.clone.full, path: ["template"] };
    }),
    ...(spec.dataDisks ?? []).map(({ storage = rootID, sizeGiB }, index) => {
      return { id: storage, bytes: sizeGiB * GIB, isLinked: false, path: ["dataDisks", index, "storage"] };
    }),
  ];
  for (const { id, path } of [...needs, { id: spec.isoStorage, path: ["isoStorage"] }]) {
    const storage = storageOn(id);
    if (!storage) return unfit(`node ${name} has no storage ${id}`, ...path);
    if (spec.ha && !storage.shared) return unfit(`HA needs shared storage, and ${id} is node ${name}'s own`, "ha");
    if (storage.status !== "available") return `storage ${id} is not active on node ${name}`;
  }
  const spaces = [...groupBy(needs, ({ id }) => id)].map(([id, disks]) => ({
    storage: storageOn(id),
    bytes: sum(disks.map(({ bytes }) => bytes)),
    takenBytes: sum(disks.map(({ bytes, isLinked }) => (isLinked ? 0 : bytes))),
  }));
  return { node, template, spaces: spaces as Site["spaces"], devices: [] };
}

function nodeFaults(spec: Spec, cluster: Cluster): Fault[] {
  const names = cluster.nodes.map(({ node }) => node);
  return (spec.nodes ?? []).flatMap((name, index) => {
    const message = `the cluster has no node ${name}${didYouMean(name, names)}`;
    return names.includes(name) ? [] : [{ path: ["providerSpec", "nodes", index], message }];
  });
}

async function storageFaults(
  context: ClassContext,
  spec: Spec,
  cluster: Cluster,
  templates: Template[],
): Promise<Obstacle[]> {
  const wanted = new Map<string, { id: string | undefined; content: string; path: FieldPath }>();
  const want = (id: string | undefined, content: string, ...path: FieldPath): unknown =>
    wanted.set(`${id} ${content}`, { id, content, path: ["providerSpec", ...path] });
  for (const { root } of templates) want(root.storage, "images", "template");
  want(spec.clone.storage, "images", "clone", "storage");
  for (const [index, { storage }] of (spec.dataDisks ?? []).entries())
    want(storage, "images", "dataDisks", index, "storage");
  want(spec.isoStorage, "iso", "isoStorage");

  const faults: Obstacle[] = (spec.dataDisks ?? []).flatMap(({ storage, format = "raw" }, index) => {
    const ids = storage ? [storage] : templates.map(({ root }) => spec.clone.storage ?? root.storage);
    const block = cluster.storages.find((one) => ids.includes(one.storage) && RAW_ONLY.includes(one.plugintype));
    const path = ["providerSpec", "dataDisks", index, "format"];
    return block && format !== "raw" ? { path, message: `storage ${block.storage} holds only raw disks` } : [];
  });
  const names = cluster.storages.map(({ storage }) => storage);
  for (const { id, content, path } of wanted.values()) {
    const storage = cluster.storages.find((one) => one.storage === id);
    if (id === undefined || storage?.content.includes(content)) continue;
    if (storage) faults.push({ path, message: `storage ${id} does not allow content ${content}` });
    else faults.push(await unlisted(context, "storage", id, names, path));
  }
  return faults;
}

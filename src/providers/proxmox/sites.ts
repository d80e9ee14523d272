/** Resolves the names in a providerSpec: on which nodes its VMs can be made, and from which template. */
import { DriverError, type Fault, type FieldPath, formatFault } from "../../kit/index.js";
import { didYouMean } from "../../support/nearest.js";
import { GIB } from "../../support/units.js";
import { drivesOf } from "./api/config.js";
import type { Cluster, Node, Storage } from "./api/types.js";
import type { ClassContext } from "./context.js";
import type { Spec } from "./spec.js";
import { findTemplates, type Template } from "./templates.js";

/** A node that could take a VM of the class, if it has room. */
export interface Site {
  node: Node;
  template: Template;
  /** Where the root disk goes. */
  storage: Storage;
  /** Of all disks of a new VM. */
  diskBytes: number;
}

export interface Obstacle extends Fault {
  /** It is about a privilege, not about the spec. */
  denied?: boolean;
}

export interface Sites {
  sites: Site[];
  templates: Template[];
  /** What is wrong with the class, whatever the node. */
  faults: Obstacle[];
  /** Why nodes that are up cannot take the class. */
  unfit: Obstacle[];
  /** Why nodes cannot take it for now. */
  outages: string[];
}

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
  // Waiting would not help: the class has to change.
  if (found.sites.length === 0 && found.outages.length === 0) found.faults = found.unfit.splice(0);
  return found;
}

export function refusalOf(faults: Obstacle[]): DriverError {
  const code = faults.some(({ denied }) => denied) ? "PermissionDenied" : "InvalidArgument";
  return new DriverError(code, faults.map(formatFault).join("; "));
}

function judge(spec: Spec, cluster: Cluster, templates: Template[], node: Node): Site | Obstacle | string {
  const name = node.node;
  const unfit = (message: string, ...path: string[]): Obstacle => ({ path: ["providerSpec", ...path], message });
  if (node.status !== "online") return `node ${name} is ${node.status === "offline" ? "offline" : "not reporting"}`;
  if (node.maxmem === undefined) {
    return { ...unfit(`Sys.Audit on /nodes/${name} is needed to see the node's memory`, "nodes"), denied: true };
  }
  if (spec.cores * spec.sockets > (node.maxcpu ?? 0))
    return unfit(`node ${name} has only ${node.maxcpu} CPUs`, "cores");

  const storageOn = (id: string | undefined): Storage | undefined =>
    cluster.storages.find((storage) => storage.storage === id && storage.node === name);
  const isShared = (id: string | undefined): boolean => id === undefined || Boolean(storageOn(id)?.shared);
  const template =
    templates.find((one) => one.node === name) ??
    templates.find(
      ({ config }) => isShared(spec.clone.storage) && drivesOf(config).every((one) => isShared(one.storage)),
    );
  if (!template)
    return unfit(`node ${name} has no such template, and only shared storage clones across nodes`, "template");

  const storageID = spec.clone.storage ?? template.root.storage;
  const [storage, isoStorage] = [storageOn(storageID), storageOn(spec.isoStorage)];
  if (!storage) return unfit(`node ${name} has no storage ${storageID}`, "clone", "storage");
  if (!isoStorage) return unfit(`node ${name} has no storage ${spec.isoStorage}`, "isoStorage");
  const down = [storage, isoStorage].find(({ status }) => status !== "available");
  if (down) return `storage ${down.storage} is not active on node ${name}`;

  const disks = drivesOf(template.config).filter(({ kind }) => kind === "disk");
  const growth = spec.rootDisk ? spec.rootDisk.sizeGiB * GIB - template.root.bytes : 0;
  return { node, template, storage, diskBytes: disks.reduce((sum, { bytes }) => sum + bytes, growth) };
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
  const want = (id: string | undefined, content: string, ...path: string[]): unknown =>
    wanted.set(`${id} ${content}`, { id, content, path: ["providerSpec", ...path] });
  for (const { root } of templates) want(root.storage, "images", "template");
  want(spec.clone.storage, "images", "clone", "storage");
  want(spec.isoStorage, "iso", "isoStorage");

  const faults: Obstacle[] = [];
  const names = cluster.storages.map(({ storage }) => storage);
  for (const { id, content, path } of wanted.values()) {
    const storage = cluster.storages.find((one) => one.storage === id);
    if (id === undefined || storage?.content.includes(content)) continue;
    if (storage) {
      faults.push({ path, message: `storage ${id} does not allow content ${content}` });
      continue;
    }
    const aclPath = `/storage/${id}`;
    const denied = !(await context.connection.hasPrivilege("Datastore.Audit", aclPath, context.signal));
    const doubt = denied ? `, or Datastore.Audit on ${aclPath} is missing` : "";
    faults.push({ path, denied, message: `the cluster has no storage ${id}${didYouMean(id, names)}${doubt}` });
  }
  return faults;
}

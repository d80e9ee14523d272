/** Verifies a class against its Proxmox cluster, without changing anything. */
import type { FieldPath, Findings } from "../../kit/index.js";
import { didYouMean } from "../../support/nearest.js";
import { GIB } from "../../support/units.js";
import type { Cluster } from "./api/types.js";
import { checkVmids } from "./check-ranges.js";
import type { ClassContext } from "./context.js";
import { classDigest } from "./ownership.js";
import { countRoom, noRoom } from "./placement.js";
import { checkPrivileges } from "./privileges.js";
import type { Sites } from "./site.js";
import { findSites } from "./sites.js";
import type { Spec } from "./spec.js";

export async function check(context: ClassContext, spec: Spec, findings: Findings): Promise<void> {
  const { connection, secret, signal } = context;
  const version = await findings.step(["secret"], () => connection.version(signal));
  if (version) {
    findings.add("ok", ["secret"], `logged in to Proxmox VE ${version}`);
    const cluster = await findings.step([], () => connection.cluster(signal));
    const sites = cluster && (await findings.step([], () => findSites(context, spec, cluster)));
    if (sites) checkSites(spec, sites, findings);
    await findings.step([], () => checkPool(context, spec, findings));
    if (cluster) await findings.step([], () => checkNodes(context, spec, nodesFor(spec, cluster, sites), findings));
    await findings.step([], () => checkPrivileges(context, spec, sites?.templates ?? [], version, findings));
    if (cluster) await findings.optionalStep([], () => checkTags(context, spec, cluster, findings));
    if (cluster && sites?.faults.length === 0) checkRoom(context, spec, cluster, sites, findings);
  }
  // Only report the size, because Proxmox sets no limit on an upload.
  const { userData = Buffer.alloc(0) } = secret;
  findings.add("ok", ["secret", "userData"], `${userData.length} bytes`);
}

function checkSites(spec: Spec, { sites, templates, faults, unfit, outages }: Sites, findings: Findings): void {
  for (const { vmid, node, config, root } of templates) {
    findings.add("ok", ["providerSpec", "template"], `template ${vmid} is on node ${node}`);
    if (config.serial0 || (spec.rootDisk?.sizeGiB ?? 0) * GIB <= root.bytes) continue;
    const need = "which Debian's and Ubuntu's cloud images need to boot from a disk that has grown";
    findings.add(
      "warning",
      ["providerSpec", "template"],
      `template ${vmid} has no serial port, ${need}: run "qm set ${vmid} --serial0 socket"`,
    );
  }
  if (sites.length > 0) {
    const places = sites
      .map(({ node, spaces }) => `${node.node} (storage ${spaces.map(({ storage }) => storage.storage).join(" and ")})`)
      .join(", ");
    findings.add("ok", ["providerSpec", "nodes"], `VMs can go to ${places}`);
    findings.add("ok", ["providerSpec", "isoStorage"], `storage ${spec.isoStorage} takes ISOs`);
  }
  for (const { path, message } of faults) findings.add("fault", path, message);
  for (const { path, message } of unfit) findings.add("warning", path, message);
  for (const message of outages) findings.add("warning", ["providerSpec", "nodes"], message);
}

async function checkPool({ connection, signal }: ClassContext, { pool }: Spec, findings: Findings): Promise<void> {
  if (!pool) return;
  const pools = await connection.pools(signal);
  const absence = `the cluster has no pool ${pool}${didYouMean(pool, pools)}, or Pool.Audit on /pool/${pool} is missing`;
  if (pools.includes(pool)) findings.add("ok", ["providerSpec", "pool"], `pool ${pool} exists`);
  else findings.add("fault", ["providerSpec", "pool"], absence);
}

function nodesFor(spec: Spec, { nodes }: Cluster, found: Sites | undefined): string[] {
  const allowed = nodes.filter(({ node, status }) => status === "online" && (spec.nodes?.includes(node) ?? true));
  return (found?.sites.length ? found.sites.map(({ node }) => node) : allowed).map(({ node }) => node);
}

/**
 * Checks bridges and CPU models on each node. They can differ between nodes, and a create would notice a wrong one only
 * when it configures or starts the VM.
 */
async function checkNodes(context: ClassContext, spec: Spec, nodes: string[], findings: Findings): Promise<void> {
  const { connection, signal } = context;
  if (nodes.length === 0) return;
  function judge(kind: string, name: string, offers: string[][], ...path: FieldPath): void {
    const lacking = nodes.filter((_, index) => !offers[index]?.includes(name));
    const others = offers.flat().filter((one) => one !== name);
    const absence = `no ${kind} ${name}${didYouMean(name, others)} that the login may use is on ${lacking.join(", ")}`;
    if (lacking.length > 0) findings.add("fault", ["providerSpec", ...path], absence);
    else findings.add("ok", ["providerSpec", ...path], `${kind} ${name} is on every node`);
  }

  const { networks = [], cpuType } = spec;
  const bridges = networks.length > 0 ? await Promise.all(nodes.map((node) => connection.bridges(node, signal))) : [];
  for (const [index, { bridge }] of networks.entries()) judge("bridge", bridge, bridges, "networks", index, "bridge");
  if (!cpuType) return;
  judge("CPU model", cpuType, await Promise.all(nodes.map((node) => connection.cpuTypes(node, signal))), "cpuType");
}

/**
 * Checks that we may set the VM's tags. The datacenter can reserve tags for administrators, or allow only listed ones.
 */
async function checkTags(context: ClassContext, spec: Spec, cluster: Cluster, findings: Findings): Promise<void> {
  const { connection, basics, signal } = context;
  if (await connection.hasPrivilege("Sys.Modify", "/", signal)) return;
  const policy = await connection.tagPolicy(signal);
  const mode = policy["user-tag-access"]?.["user-allow"] ?? "free";
  if (mode !== "free") {
    findings.add(
      "fault",
      [],
      `each VM needs a tag of its own, and the datacenter's user-allow is ${mode}: set it to free`,
    );
    return;
  }
  const allowed = new Set(policy["allowed-tags"].map((tag) => tag.toLowerCase()));
  const inUse = new Set([...cluster.guests.values()].flatMap(({ tags }) => tags));
  const wanted: [string, ...FieldPath][] = [
    [basics.cluster, "tags", basics.cluster],
    [basics.role, "tags", basics.role],
    ...(spec.vmTags ?? []).map((tag, index): [string, ...FieldPath] => [tag, "vmTags", index]),
  ];
  for (const [tag, ...path] of wanted) {
    const isRefused = inUse.has(tag.toLowerCase()) && !allowed.has(tag.toLowerCase());
    if (!isRefused && !policy["registered-tags"].includes(tag)) continue;
    findings.add(
      "fault",
      ["providerSpec", ...path],
      `the datacenter lets only a login with Sys.Modify on / set the tag ${tag}`,
    );
  }
}

function checkRoom(context: ClassContext, spec: Spec, cluster: Cluster, found: Sites, findings: Findings): void {
  const bookings = context.connection.ledger.missingFrom(cluster);
  const demand = { spec, cluster, bookings, ofClass: classDigest(context.machineClass) };
  const freeVmids = checkVmids(spec, cluster, findings);
  const onNodes = countRoom(found.sites, demand);
  const hasDevices = found.sites.some(({ devices }) => devices.length > 0);
  const byNodes = `the nodes' memory${hasDevices ? ", PCI devices" : ""} and storage`;
  const byRange = context.basics.hasStaticAddresses ? "the free addresses" : "vmidRange";
  const limit = `limited by ${onNodes <= freeVmids ? byNodes : byRange}`;
  findings.room(Math.min(onNodes, freeVmids), onNodes > 0 ? limit : noRoom(found.sites, found.outages, demand).message);
}

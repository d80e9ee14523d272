/** Proves a class against its cluster, with reads only. */
import type { FieldPath, Findings } from "../../kit/index.js";
import { didYouMean } from "../../support/nearest.js";
import type { Cluster } from "./api/types.js";
import type { ClassContext } from "./context.js";
import { noCloudImage } from "./isos.js";
import { classDigest } from "./ownership.js";
import { countRoom, noRoom } from "./placement.js";
import { checkPrivileges } from "./privileges.js";
import { findSites, type Sites } from "./sites.js";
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
    if (cluster && sites?.faults.length === 0) checkRoom(context, spec, cluster, sites, findings);
  }
  // Proxmox sets no limit of its own on an upload.
  const { userData = Buffer.alloc(0) } = secret;
  const kib = noCloudImage("", "", userData).length / 1024;
  findings.add("ok", ["secret", "userData"], `${userData.length} bytes, on an ISO of ${kib} KiB`);
}

function checkSites(spec: Spec, { sites, templates, faults, unfit, outages }: Sites, findings: Findings): void {
  for (const { vmid, node } of templates) {
    findings.add("ok", ["providerSpec", "template"], `template ${vmid} is on node ${node}`);
  }
  if (sites.length > 0) {
    const places = sites.map(({ node, storage }) => `${node.node} (storage ${storage.storage})`).join(", ");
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

/** Bridges and CPU models are each node's own, and a wrong one shows only when a VM is configured or started. */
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

function checkRoom(context: ClassContext, spec: Spec, cluster: Cluster, found: Sites, findings: Findings): void {
  const bookings = context.connection.ledger.missingFrom(cluster);
  const demand = { spec, cluster, bookings, ofClass: classDigest(context.machineClass) };
  const { start, end } = spec.vmidRange;
  const freeVmids = end - start + 1 - [...cluster.guests.keys()].filter((vmid) => vmid >= start && vmid <= end).length;
  const onNodes = countRoom(found.sites, demand);
  const limit = `limited by ${onNodes <= freeVmids ? "the nodes' memory and storage" : "vmidRange"}`;
  findings.room(Math.min(onNodes, freeVmids), onNodes > 0 ? limit : noRoom(found.sites, found.outages, demand).message);
}

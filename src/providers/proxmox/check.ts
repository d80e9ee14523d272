/** Proves a class against its cluster, with reads only. */
import { DriverError } from "../../driver/errors.js";
import type { Finding } from "../../driver/provider.js";
import { type Fault, type FieldPath, parseOrRefuse } from "../../driver/validation.js";
import { didYouMean } from "../../support/nearest.js";
import type { Cluster } from "./api/types.js";
import { noCloudImage } from "./isos.js";
import type { ClassJob } from "./job.js";
import { classDigest } from "./ownership.js";
import { countRoom, noRoom } from "./placement.js";
import { checkPrivileges } from "./privileges.js";
import { findSites, type Sites } from "./sites.js";
import { type Spec, specSchema } from "./spec.js";

export async function check(job: ClassJob): Promise<Finding[]> {
  const { api, signal } = job;
  const spec = parseOrRefuse(specSchema, job.spec, ["providerSpec"]);
  const findings: Finding[] = [];
  /** A step that fails is a finding, and the steps that do not need it go on. */
  async function step<T>(path: FieldPath, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      findings.push({ level: "fault", path, message: DriverError.from(error).message });
      return undefined;
    }
  }
  const report = (work: () => Promise<Finding[]>): Promise<unknown> =>
    step([], async () => findings.push(...(await work())));

  const version = await step(["secret"], () => api.version(signal));
  if (version) {
    findings.push({ level: "ok", path: ["secret"], message: `logged in to Proxmox VE ${version}` });
    const cluster = await step([], () => api.cluster(signal));
    const sites = cluster && (await step([], () => findSites(job, spec, cluster)));
    if (sites) findings.push(...siteFindings(spec, sites));
    await report(() => poolFindings(job, spec));
    if (cluster) await report(() => nodeFindings(job, spec, cluster, sites));
    await report(() => checkPrivileges(job, spec, sites?.templates ?? [], version));
    if (cluster && sites?.faults.length === 0) findings.push(roomFinding(job, spec, cluster, sites));
  }
  return [...findings, userDataFinding(job.secret.userData ?? Buffer.alloc(0))];
}

function siteFindings(spec: Spec, { sites, templates, faults, unfit, outages }: Sites): Finding[] {
  const at =
    (level: Finding["level"]) =>
    ({ path, message }: Fault): Finding => ({ level, path, message });
  const places = sites.map(({ node, storage }) => `${node.node} (storage ${storage.storage})`).join(", ");
  const found = [
    ...templates.map(({ vmid, node }) => ({
      path: ["providerSpec", "template"],
      message: `template ${vmid} is on node ${node}`,
    })),
    ...(places ? [{ path: ["providerSpec", "nodes"], message: `VMs can go to ${places}` }] : []),
    ...(places ? [{ path: ["providerSpec", "isoStorage"], message: `storage ${spec.isoStorage} takes ISOs` }] : []),
  ];
  const down = outages.map((message) => ({ path: ["providerSpec", "nodes"], message }));
  return [...found.map(at("ok")), ...faults.map(at("fault")), ...[...unfit, ...down].map(at("warning"))];
}

async function poolFindings({ api, signal }: ClassJob, { pool }: Spec): Promise<Finding[]> {
  if (!pool) return [];
  const path = ["providerSpec", "pool"];
  const pools = await api.pools(signal);
  if (pools.includes(pool)) return [{ level: "ok", path, message: `pool ${pool} exists` }];
  const message = `the cluster has no pool ${pool}${didYouMean(pool, pools)}, or Pool.Audit on /pool/${pool} is missing`;
  return [{ level: "fault", path, message }];
}

/** Bridges and CPU models are each node's own, and a wrong one shows only when a VM is configured or started. */
async function nodeFindings(
  { api, signal }: ClassJob,
  spec: Spec,
  cluster: Cluster,
  sites?: Sites,
): Promise<Finding[]> {
  const allowed = cluster.nodes.filter(
    ({ node, status }) => status === "online" && (spec.nodes?.includes(node) ?? true),
  );
  const nodes = (sites?.sites.length ? sites.sites.map(({ node }) => node) : allowed).map(({ node }) => node);
  if (nodes.length === 0) return [];
  const judge = (kind: string, name: string, offers: string[][], ...path: FieldPath): Finding => {
    const lacking = nodes.filter((_, index) => !offers[index]?.includes(name));
    const absence = `no ${kind} ${name}${didYouMean(
      name,
      offers.flat().filter((one) => one !== name),
    )} that the login may use`;
    const message = lacking.length > 0 ? `${absence} is on ${lacking.join(", ")}` : `${kind} ${name} is on every node`;
    return { level: lacking.length > 0 ? "fault" : "ok", path: ["providerSpec", ...path], message };
  };

  const { networks = [], cpuType } = spec;
  const bridges = networks.length > 0 ? await Promise.all(nodes.map((node) => api.bridges(node, signal))) : [];
  const cpuTypes = cpuType ? await Promise.all(nodes.map((node) => api.cpuTypes(node, signal))) : [];
  return [
    ...networks.map(({ bridge }, index) => judge("bridge", bridge, bridges, "networks", index, "bridge")),
    ...(cpuType ? [judge("CPU model", cpuType, cpuTypes, "cpuType")] : []),
  ];
}

function roomFinding(job: ClassJob, spec: Spec, cluster: Cluster, { sites, outages }: Sites): Finding {
  const demand = { spec, cluster, bookings: job.ledger.missingFrom(cluster), ofClass: classDigest(job.machineClass) };
  const { start, end } = spec.vmidRange;
  const freeVmids = end - start + 1 - [...cluster.guests.keys()].filter((vmid) => vmid >= start && vmid <= end).length;
  const onNodes = countRoom(sites, demand);
  const room = Math.min(onNodes, freeVmids);
  const limit = onNodes <= freeVmids ? "the nodes' memory and storage" : "vmidRange";
  const reason = onNodes === 0 ? noRoom(sites, outages, demand).message : `limited by ${limit}`;
  return { level: room > 0 ? "ok" : "warning", path: [], message: `room for ${room} more (${reason})`, room };
}

/** Proxmox sets no limit of its own on an upload. */
function userDataFinding(userData: Buffer): Finding {
  const kib = noCloudImage("", "", userData).length / 1024;
  return { level: "ok", path: ["secret", "userData"], message: `${userData.length} bytes, on an ISO of ${kib} KiB` };
}

import { DriverError } from "../../driver/errors.js";
import { SECOND } from "../../support/clock.js";
import { lookForLateWrite } from "../../support/poll.js";
import { diskKeysOf, MIB } from "./api/config.js";
import type { Cluster } from "./api/types.js";
import { troubleOf } from "./errors.js";
import { bestVm, reread, type Survey, settled, surveyByName } from "./find.js";
import { type MachineJob, ownerOf } from "./job.js";
import { classDigest, describeVm, newMarks, type Vm } from "./ownership.js";
import { type Demand, noRoom, rank } from "./placement.js";
import { findSites, refusalOf, type Site } from "./sites.js";
import type { Spec } from "./spec.js";
import { candidateVmids } from "./vmids.js";

/** Clones queue for their storage's lock and give up after 10 s, so a large wave needs several turns. */
const MAX_ATTEMPTS = 10;
const BUSY_PAUSE_MS = 4 * SECOND;

/** Makes the Machine's VM on the best node but those in `refusedBy`. `cluster` must show that it has none. */
export async function cloneVm(job: MachineJob, spec: Spec, cluster: Cluster, refusedBy: string[] = []): Promise<Vm> {
  const { api, signal } = job;
  const hidden: number[] = [];
  for (let attempt = 1, view = cluster; ; attempt++) {
    const { sites, faults, outages } = await findSites(job, spec, view);
    if (faults.length > 0) {
      api.forgetTemplates();
      throw refusalOf(faults);
    }
    const { site, vmid } = book(
      job,
      spec,
      view,
      sites.filter(({ node }) => !refusedBy.includes(node.node)),
      outages,
      hidden,
    );
    try {
      return await sendClone(job, spec, site, vmid, refusedBy);
    } catch (error) {
      const trouble = troubleOf(error);
      // Unless the clone is known to have failed, it may be running, and its booking stands.
      if (trouble && trouble !== "lost") job.ledger.cancel(ownerOf(job), vmid);
      if (trouble !== "lost" && trouble !== "taken" && trouble !== "busy") {
        api.forgetTemplates();
        throw error;
      }
      if (trouble === "taken") hidden.push(vmid);
      if (trouble === "busy") await api.clock.sleep(BUSY_PAUSE_MS * (0.5 + Math.random()), signal);
      // What holds the VMID or its lock may be an earlier clone of ours. It is never cleaned up: it may as well not be.
      const survey = trouble === "lost" ? await lookForClone(job, vmid) : await settled(job, () => surveyByName(job));
      const vm = survey && (await bestVm(job, survey));
      if (vm) return vm;
      if (!survey || attempt === MAX_ATTEMPTS) throw error;
      view = survey.cluster;
    }
  }
}

export function demandOf(job: MachineJob, spec: Spec, cluster: Cluster): Demand {
  const bookings = job.ledger.missingFrom(cluster, ownerOf(job));
  return { spec, cluster, bookings, ofClass: classDigest(job.machineClass) };
}

/** Chooses and books in one synchronous step, so that concurrent creates see each other. */
function book(
  job: MachineJob,
  spec: Spec,
  cluster: Cluster,
  sites: Site[],
  outages: string[],
  hidden: number[],
): { site: Site; vmid: number } {
  const demand = demandOf(job, spec, cluster);
  const site = rank(sites, demand)[0]?.site;
  if (!site) throw noRoom(sites, outages, demand);
  const taken = [...hidden, ...demand.bookings.map(({ vmid }) => vmid)];
  const vmid = candidateVmids(job.scope, job.machine.name).find(
    (one) => !cluster.guests.has(one) && !taken.includes(one),
  );
  if (vmid === undefined) {
    const { start, end } = spec.vmidRange;
    throw new DriverError("ResourceExhausted", `found no free VMID from ${start} to ${end}: widen vmidRange`);
  }
  const disk = spec.clone.full ? { storage: site.storage.storage, bytes: site.diskBytes } : undefined;
  job.ledger.book(ownerOf(job), {
    vmid,
    node: site.node.node,
    ofClass: demand.ofClass,
    memoryBytes: spec.memoryMiB * MIB,
    disk,
  });
  return { site, vmid };
}

async function sendClone(job: MachineJob, spec: Spec, site: Site, vmid: number, refusedBy: string[]): Promise<Vm> {
  const { api, machine, signal } = job;
  const { template } = site;
  const { node } = site.node;
  const marks = newMarks(job.scope, spec, {
    machine: machine.name,
    vmid,
    disks: diskKeysOf(template.config),
    refusedBy,
  });
  const what = `the clone of template ${template.vmid} to VM ${vmid} on node ${node}`;
  job.progress(`waiting for ${what}`);
  const request = {
    newid: vmid,
    name: machine.name,
    // Ownership travels in the clone request: marking afterwards would leak the VM on a crash in between.
    description: describeVm(marks, spec.tags),
    target: node === template.node ? undefined : node,
    pool: spec.pool,
    ...spec.clone,
    full: Number(spec.clone.full),
  };
  const upid = await api.clone(template, request, signal);
  job.unstarted.made(ownerOf(job), { uuid: marks.uuid, upid });
  await api.tasks.finish(upid, what, signal);
  return reread(job, { node, vmid, marks, config: {} });
}

/** Undefined if no guest takes the VMID, which means that the clone did not begin. */
async function lookForClone(job: MachineJob, vmid: number): Promise<Survey | undefined> {
  const { api, signal } = job;
  const began = await lookForLateWrite(api.clock, signal, async () => (await api.isTaken(vmid, signal)) || undefined);
  return began && settled(job, () => surveyByName(job));
}

import { DriverError, writeOnce } from "../../kit/index.js";
import { SECOND } from "../../support/clock.js";
import { fingerprint } from "../../support/fingerprint.js";
import { objectKey } from "../../support/object-key.js";
import { poolOf } from "../shared/machine-names.js";
import { addressesAt, noVmid, rivalsFor } from "./addresses.js";
import { diskKeysOf } from "./api/config.js";
import type { Cluster } from "./api/types.js";
import type { MachineContext } from "./context.js";
import { dataSlotsFor } from "./data-disks.js";
import { troubleOf } from "./errors.js";
import { refuseMoreFailedClones } from "./failed-clones.js";
import { afterRunningTasks, bestVm, reread, surveyByName } from "./find.js";
import { classDigest, describeVm, newMarks, type Vm } from "./ownership.js";
import { bookingAt, type Demand, noRoom, rank, storageScope } from "./placement.js";
import type { Site } from "./site.js";
import { findSites, refusalOf } from "./sites.js";
import type { Spec } from "./spec.js";
import { candidateVmids } from "./vmids.js";

/** Clones queue for their storage's lock and give up after 10 s, so a large wave needs several turns. */
const MAX_ATTEMPTS = 10;
const BUSY_PAUSE_MS = 4 * SECOND;

/** Makes the Machine's VM on the best node, or on `target`. `cluster` must show that it has none. */
export async function cloneVm(context: MachineContext, spec: Spec, cluster: Cluster, target?: string): Promise<Vm> {
  const { connection, signal } = context;
  const hidden: number[] = [];
  for (let attempt = 1, view = cluster; ; attempt++) {
    const { sites, faults, outages } = await findSites(context, spec, view);
    if (faults.length > 0) {
      connection.lookups.forget();
      throw refusalOf(faults);
    }
    const allowed = sites.filter(({ node }) => node.node === (target ?? node.node));
    const { site, vmid } = book(context, demandOf(context, spec, view), allowed, outages, hidden);
    let failure: unknown = new DriverError("Aborted", `VMID ${vmid} has just been taken`);
    try {
      const send = (): Promise<Vm> => sendClone(context, spec, site, vmid);
      const made = await writeOnce(context, { send, find: () => connection.isTaken(vmid, signal) });
      if (typeof made === "object") return made;
    } catch (error) {
      const trouble = troubleOf(error);
      // Unless the clone is known to have failed, it may be running, and its booking stands.
      if (trouble) connection.ledger.cancel(objectKey(context.machine), vmid);
      if (trouble === "taken") hidden.push(vmid);
      else if (trouble === "busy") await context.clock.sleep(BUSY_PAUSE_MS * (0.5 + Math.random()), signal);
      else {
        connection.lookups.forget();
        throw DriverError.from(error).within(() => storageScope(view, site.spaces[0].storage));
      }
      failure = error;
    }
    // What holds the VMID or its lock may be an earlier clone of ours. It is never cleaned up: it may as well not be.
    const survey = await afterRunningTasks(context, () => surveyByName(context));
    const vm = await bestVm(context, survey);
    if (vm) return vm;
    if (attempt === MAX_ATTEMPTS) throw failure;
    refuseMoreFailedClones(survey.failedClones);
    view = survey.cluster;
  }
}

/** Stands for what neither a move nor new settings can bring to a clone, or take from it. Its addresses are in its marks. */
export function shapeOf(spec: Spec): string {
  const { template, clone, pool, rootDisk, dataDisks, providerIDFormat, vmTags } = spec;
  const inherits = [spec.cpuType, spec.networks, spec.pciDevices, spec.startOnBoot].map((own) => own === undefined);
  return fingerprint({ template, clone, pool, rootDisk, dataDisks, providerIDFormat, vmTags, inherits });
}

export function demandOf(context: MachineContext, spec: Spec, cluster: Cluster): Demand {
  const bookings = context.connection.ledger.missingFrom(cluster, objectKey(context.machine));
  return { spec, cluster, bookings, ofClass: classDigest(context.machineClass), ofPool: poolOf(context.machine.name) };
}

/** Chooses and books in one synchronous step, so that concurrent creates see each other. */
function book(
  { basics, connection, machine }: MachineContext,
  demand: Demand,
  sites: Site[],
  outages: string[],
  hidden: number[],
): { site: Site; vmid: number } {
  const { spec, cluster } = demand;
  const site = rank(sites, demand)[0]?.site;
  if (!site) throw noRoom(sites, outages, demand);
  const taken = [...hidden, ...demand.bookings.map(({ vmid }) => vmid)];
  const rivalsOf = rivalsFor(spec, cluster);
  const vmid = candidateVmids(basics, machine.name).find(
    (one) => !cluster.guests.has(one) && !taken.includes(one) && rivalsOf(one).length === 0,
  );
  if (vmid === undefined) throw noVmid(spec);
  connection.ledger.book(
    objectKey(machine),
    bookingAt({ node: site.node.node, vmid }, demand, site.devices, site.spaces),
  );
  return { site, vmid };
}

async function sendClone(context: MachineContext, spec: Spec, site: Site, vmid: number): Promise<Vm> {
  const { connection, machine, signal } = context;
  const { template } = site;
  const { node } = site.node;
  const dataDisks = dataSlotsFor(spec, template.config);
  const addresses = addressesAt(spec, vmid).map(({ address }) => address);
  const marks = newMarks(context.basics, spec, {
    machine: machine.name,
    vmid,
    disks: [...diskKeysOf(template.config), ...dataDisks],
    ...(dataDisks.length > 0 && { dataDisks }),
    ...(addresses.length > 0 && { addresses }),
  });
  const what = `the clone of template ${template.vmid} to VM ${vmid} on node ${node}`;
  context.progress(`waiting for ${what}`);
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
  const upid = await connection.clone(template, request, signal);
  connection.unstarted.made(machine, { vmid, uuid: marks.uuid, upid, node, shape: shapeOf(spec) });
  await connection.tasks.finish(upid, what, signal);
  context.made("vm");
  return reread(context, { node, vmid, marks, config: {} });
}

/** A create is: clone, grow the disk, upload the user data, configure, start. Each step looks first. */
import { DriverError } from "../../driver/errors.js";
import type { MachineInfo } from "../../driver/provider.js";
import { parseOrRefuse } from "../../driver/validation.js";
import { MIB } from "./api/config.js";
import type { Cluster } from "./api/types.js";
import { cloneVm, demandOf } from "./clone.js";
import { removeUnstarted } from "./delete.js";
import { troubleOf } from "./errors.js";
import { bestVm, reread, settled, surveyByName } from "./find.js";
import { ensureIso, isosOf, removeIso } from "./isos.js";
import { type MachineJob, ownerOf } from "./job.js";
import { isConfigured, type Vm } from "./ownership.js";
import { noRoom, rank, roomAt } from "./placement.js";
import { hasNeverRun, refuseIfLocked, start, stop } from "./power.js";
import { ensureRootDisk, ensureSettings, ensureUnprotected } from "./settings.js";
import { findSites } from "./sites.js";
import { type Spec, specSchema } from "./spec.js";
import { addressesOf, infoOf } from "./status.js";

export async function createMachine(job: MachineJob): Promise<MachineInfo> {
  const spec = parseOrRefuse(specSchema, job.spec, ["providerSpec"]);
  try {
    const survey = await settled(job, () => surveyByName(job));
    const vm =
      survey.vms.find(({ marks }) => marks.providerID === job.machine.providerID) ?? (await bestVm(job, survey));
    if (vm) return await resume(job, spec, vm, survey.cluster);
    return await boot(job, spec, await cloneVm(job, spec, survey.cluster));
  } finally {
    job.ledger.settle(ownerOf(job));
  }
}

/** Goes on with the VM of an earlier attempt, unless its node is full while another has room. */
async function resume(job: MachineJob, spec: Spec, vm: Vm, cluster: Cluster): Promise<MachineInfo> {
  const running = await job.api.isRunning(vm, job.signal);
  if (running) job.unstarted.forget(ownerOf(job));
  if (running && isConfigured(vm)) return infoOf(vm, await addressesOf(job, vm));
  refuseIfLocked(vm);
  // Someone started the bare copy of the template, which has no user data.
  if (running) await stop(job, vm);

  const { sites } = await findSites(job, spec, cluster);
  const home = sites.find(({ node }) => node.node === vm.node);
  const refusedBy = [...vm.marks.refusedBy, vm.node];
  const others = sites.filter(({ node }) => !refusedBy.includes(node.node));
  const canMove = async (view: Cluster): Promise<boolean> =>
    rank(others, demandOf(job, spec, view)).some(({ idle }) => idle) && hasNeverRun(job, vm);
  const move = async (): Promise<MachineInfo> => {
    await removeUnstarted(job, await reread(job, vm), cluster);
    return boot(job, spec, await cloneVm(job, spec, await job.api.cluster(job.signal), refusedBy));
  };

  // Stopped guests are left out, or two kept VMs on a node with room for one would wait for each other for ever.
  const awake = [...cluster.guests].filter(([vmid, { status }]) => vmid !== vm.vmid && status !== "stopped");
  const demand = demandOf(job, spec, { ...cluster, guests: new Map(awake) });
  const room = home && roomAt(home, demand);
  const memoryBytes = spec.memoryMiB * MIB;
  const isOverfull = room !== undefined && room.memoryBytes < memoryBytes;
  if ((isOverfull || room?.idle === false) && (await canMove(cluster))) return move();
  if (isOverfull) throw noRoom([room.site], [], demand).adding(keptClause(vm));

  job.ledger.book(ownerOf(job), { vmid: vm.vmid, node: vm.node, ofClass: demand.ofClass, memoryBytes });
  job.reused("vm");
  try {
    return await boot(job, spec, vm, cluster);
  } catch (error) {
    // The figures do not show every shortage: huge pages, for one. A second refusal does.
    const isSecondRefusal = troubleOf(error) === "noMemory" && isConfigured(vm);
    if (isSecondRefusal && (await canMove(await job.api.cluster(job.signal)))) return move();
    throw error;
  }
}

/** Configures and starts a stopped VM. With `resumedIn`, an earlier attempt may have done any part of that. */
async function boot(job: MachineJob, spec: Spec, cloned: Vm, resumedIn?: Cluster): Promise<MachineInfo> {
  try {
    const copy = await ensureUnprotected(job, cloned);
    await ensureRootDisk(job, spec, copy);
    const isoVolid = await ensureIso(job, copy, spec.isoStorage, resumedIn === undefined);
    const outdated = resumedIn ? (await isosOf(job, copy, resumedIn)).filter(({ volid }) => volid !== isoVolid) : [];
    for (const iso of outdated) await removeIso(job, iso);
    await start(job, await ensureSettings(job, spec, await reread(job, copy), isoVolid));
    // The guest agent cannot be up yet, and asking would hold one of the node's three API workers for seconds.
    return infoOf(cloned, []);
  } catch (error) {
    throw troubleOf(error) === "absent" ? error : DriverError.from(error).adding(keptClause(cloned));
  }
}

function keptClause({ vmid, node }: Vm): string {
  return `VM ${vmid} on node ${node} is kept for the next attempt`;
}

import { DriverError } from "../../driver/errors.js";
import type { Deletion, DeletionReport, Part } from "../../driver/provider.js";
import type { Cluster } from "./api/types.js";
import { disksGoingWith, refuseForeignDisks } from "./disks.js";
import { troubleOf } from "./errors.js";
import { reread, type Survey, settled, surveyByID, surveyByName, surveyTarget } from "./find.js";
import { type Iso, isIsoOf, isoPlaces, isosAt, isosOf, removeIso } from "./isos.js";
import { change, type MachineJob, ownerOf } from "./job.js";
import { LIST_LAG_MS } from "./ledger.js";
import { isConfigured, marksOf, targetOf, type Vm } from "./ownership.js";
import { hasNeverRun, refuseIfLocked, stop } from "./power.js";
import { ensureUnprotected } from "./settings.js";

export async function deleteMachine(job: MachineJob): Promise<Deletion> {
  const found = await findDoomed(job);
  if (!found) return { freedCapacity: false, parts: [] };
  const { cluster, vms } = found;
  const parts: Part[] = [];
  for (const vm of vms) parts.push(...(await removeVm(job, vm, cluster)));
  for (const iso of await strayIsos(job, cluster)) {
    await removeIso(job, iso);
    parts.push(isoPart(iso));
  }
  if (vms.length > 0 || job.machine.uid) job.unstarted.forget(ownerOf(job));
  return { freedCapacity: vms.length > 0, parts, warnings: namesakesIn(job, found) };
}

export async function previewDeletion(job: MachineJob): Promise<DeletionReport> {
  const found = await findDoomed(job);
  if (!found) return { parts: [] };
  const { cluster, vms } = found;
  const parts: Part[] = [];
  for (const vm of vms) {
    await refuseIfPrecious(job, vm, cluster);
    parts.push(...partsOf(vm, await isosOf(job, vm, cluster)));
  }
  return { parts: [...parts, ...(await strayIsos(job, cluster)).map(isoPart)], warnings: namesakesIn(job, found) };
}

/** Removes a VM that never got to run, so that another class can have its space. */
export async function releaseKept(job: MachineJob): Promise<boolean> {
  const { cluster, vms } = await surveyByName(job);
  const [vm] = vms;
  if (!vm || vms.length > 1 || !(await hasNeverRun(job, vm))) return false;
  await removeUnstarted(job, vm, cluster);
  // The create that needs the space follows at once, and would still see the old figures.
  await job.api.clock.sleep(LIST_LAG_MS, job.signal);
  return true;
}

/** For a VM that `hasNeverRun`. It cuts no power, so Proxmox refuses if somebody has started the VM since. */
export async function removeUnstarted(job: MachineJob, vm: Vm, cluster: Cluster): Promise<void> {
  await removeVm(job, vm, cluster, "if stopped");
  job.unstarted.forget(ownerOf(job));
}

/** Undefined for a leftover's ID that is stale: the orphan collector's entry may be older than the Machine's VM. */
async function findDoomed(job: MachineJob): Promise<Survey | undefined> {
  const target = targetOf(job.scope, job.machine);
  const found = await settled(job, () =>
    target && target !== "leftover" ? surveyTarget(job, target) : surveyByName(job),
  );
  return target === "leftover" && found.vms.length > 0 ? undefined : found;
}

/** Stops the VM, removes its user data, and destroys it: in this order, no crash leaves the ISO without its VM. */
async function removeVm(job: MachineJob, found: Vm, cluster: Cluster, only?: "if stopped"): Promise<Part[]> {
  const { api, signal } = job;
  const isGone = async (): Promise<boolean> => isEmpty(await surveyByID(job, found.marks), found);
  let parts = partsOf(found, []);
  try {
    await refuseIfPrecious(job, found, cluster);
    const vm = await ensureUnprotected(job, found);
    if (await api.isRunning(vm, signal)) {
      if (only) throw new DriverError("Aborted", `VM ${vm.vmid} has just been started`);
      await stop(job, await reread(job, vm));
    }
    const isos = await isosOf(job, vm, cluster);
    parts = partsOf(found, isos);
    for (const iso of isos) await removeIso(job, iso);
    await refuseIfPrecious(job, await reread(job, vm), cluster);
    const what = `the destruction of VM ${vm.vmid}`;
    const upid = await change(job, { what, send: () => api.destroy(vm, signal), isDone: isGone });
    // A disk that cannot be freed does not fail the task, and only its log tells.
    const log = upid ? await api.tasks.log(upid, signal) : [];
    for (const part of parts) part.stays = log.find((line) => line.includes(`Could not remove disk '${part.id}'`));
  } catch (error) {
    // It is no longer on that node. Only a new look tells an earlier destroy from a migration.
    if (troubleOf(error) !== "absent" || !isEmpty(await settled(job, () => surveyByID(job, found.marks)), found))
      throw error;
  }
  job.ledger.cancel(ownerOf(job), found.vmid);
  return parts;
}

function isEmpty({ vms, stubs, others }: Survey, { marks }: Vm): boolean {
  const isRenamed = others.some(({ vmid, config }) => marksOf(vmid, config)?.uuid === marks.uuid);
  return vms.length === 0 && !isRenamed && !stubs.some(({ config }) => config.lock === "destroyed");
}

async function refuseIfPrecious(job: MachineJob, vm: Vm, cluster: Cluster): Promise<void> {
  refuseIfLocked(vm);
  // Until then, its protection is only the template's.
  if (vm.config.protection === "1" && isConfigured(vm)) {
    throw new DriverError(
      "FailedPrecondition",
      `VM ${vm.vmid} is protected: turn its protection off to have it deleted`,
    );
  }
  await refuseForeignDisks(job, vm, cluster);
}

/** The Machine's ISOs whose VM is gone, as after a removal by hand. Each is judged by a new look at its VMID. */
async function strayIsos(job: MachineJob, cluster: Cluster): Promise<Iso[]> {
  const strays: Iso[] = [];
  for (const place of isoPlaces(job.scope, cluster)) {
    try {
      for (const iso of (await isosAt(job, place)).filter(({ machine }) => machine === job.machine.name)) {
        const { vms, others } = await surveyByID(job, iso);
        if (![...vms, ...others].some(({ config }) => isIsoOf(job.scope, iso, config))) strays.push(iso);
      }
    } catch (error) {
      // Once the node is back, ListMachines shows what is there as a leftover.
      if (troubleOf(error) !== "unreachable") throw error;
    }
  }
  return strays;
}

/** Where no VM was found, tells of those that a person may have meant. */
function namesakesIn({ machine }: MachineJob, { vms, others }: Survey): string[] {
  const namesakes = others.filter(
    ({ vmid, config }) => (marksOf(vmid, config)?.machine ?? config.name) === machine.name,
  );
  return vms.length > 0
    ? []
    : namesakes.map(({ vmid }) => `VM ${vmid} was left alone: it has been renamed, or its marks are not this class's`);
}

function partsOf(vm: Vm, isos: Iso[]): Part[] {
  const disks = disksGoingWith(vm).map(({ volid }) => ({ kind: "disk", id: volid }));
  return [{ kind: "vm", id: `${vm.vmid}` }, ...disks, ...isos.map(isoPart)];
}

function isoPart({ volid }: Iso): Part {
  return { kind: "iso", id: volid };
}

import { DriverError } from "../../driver/errors.js";
import type { Deletion } from "../../driver/provider.js";
import { drivesOf } from "./api/config.js";
import type { Cluster } from "./api/types.js";
import { ownerOf } from "./clone.js";
import { troubleOf } from "./errors.js";
import { reread, type Survey, settled, surveyByID, surveyByName } from "./find.js";
import { isoPlaces, isosAt, isosOf, removeIso } from "./isos.js";
import { change, type MachineJob } from "./job.js";
import { LIST_LAG_MS } from "./ledger.js";
import { isLeftoverID, parseProviderID, type Vm } from "./ownership.js";
import { refuseIfLocked, stop } from "./power.js";
import { ensureUnprotected } from "./settings.js";

export async function deleteMachine(job: MachineJob): Promise<Deletion> {
  const { providerID } = job.machine;
  const isLeftover = isLeftoverID(providerID);
  const id = providerID && !isLeftover ? parseProviderID(providerID) : undefined;
  const { cluster, vms } = await settled(job, () => (id ? surveyByID(job, id) : surveyByName(job)));
  // The orphan collector's entry may be older than the Machine's VM.
  if (isLeftover && vms.length > 0) return { freedCapacity: false };

  for (const vm of vms) await removeVm(job, vm, cluster);
  await removeStrayIsos(job, cluster);
  return { freedCapacity: vms.length > 0 };
}

/** Removes a VM that never got to run, so that another class can have its space. */
export async function releaseKept(job: MachineJob): Promise<boolean> {
  if (job.machine.providerID) return false;
  const { cluster, vms } = await surveyByName(job);
  const [vm] = vms;
  if (!vm || vms.length > 1 || (await job.api.isRunning(vm, job.signal))) return false;
  await removeVm(job, vm, cluster);
  // The create that needs the space follows at once, and would still see the old figures.
  await job.api.clock.sleep(LIST_LAG_MS, job.signal);
  return true;
}

/** Stops the VM, removes its user data, and destroys it: in this order, no crash leaves the ISO without its VM. */
export async function removeVm(job: MachineJob, found: Vm, cluster: Cluster): Promise<void> {
  const { api, signal } = job;
  const isGone = async (): Promise<boolean> => isEmpty(await surveyByID(job, found.marks));
  try {
    refuseIfLocked(found);
    const vm = await ensureUnprotected(job, found);
    refuseIfPrecious(vm);
    if (await api.isRunning(vm, signal)) await stop(job, await reread(job, vm));
    for (const iso of await isosOf(job, vm, cluster)) await removeIso(job, iso);
    refuseIfPrecious(await reread(job, vm));
    await change(job, {
      what: `the destruction of VM ${vm.vmid}`,
      send: () => api.destroy(vm, signal),
      isDone: isGone,
    });
  } catch (error) {
    // It is no longer on that node. Only a new look tells an earlier destroy from a migration.
    if (troubleOf(error) !== "absent" || !isEmpty(await settled(job, () => surveyByID(job, found.marks)))) throw error;
  }
  job.ledger.cancel(ownerOf(job), found.vmid);
}

function isEmpty({ vms, stubs }: Survey): boolean {
  return vms.length === 0 && !stubs.some(({ config }) => config.lock === "destroyed");
}

function refuseIfPrecious({ vmid, config }: Vm): void {
  if (config.protection === "1") {
    throw new DriverError("FailedPrecondition", `VM ${vmid} is protected: turn its protection off to have it deleted`);
  }
  // Proxmox frees each volume whose name holds the VM's own VMID. The CSI plugin's normally hold 9999.
  const volume = drivesOf(config).find(({ volid }) => volid.includes(`vm-${vmid}-pvc-`));
  if (!volume) return;
  const remedy = "give it to another VMID, and keep the CSI plugin's controllerVMID out of vmidRange";
  throw new DriverError(
    "FailedPrecondition",
    `destroying VM ${vmid} would delete the volume ${volume.volid}: ${remedy}`,
  );
}

/** Removes the Machine's ISOs whose VM is gone, as after a removal by hand. Each is judged by a new look at its VMID. */
async function removeStrayIsos(job: MachineJob, cluster: Cluster): Promise<void> {
  for (const place of isoPlaces(job.scope, cluster)) {
    try {
      const isos = (await isosAt(job, place)).filter(({ machine }) => machine === job.machine.name);
      for (const iso of isos) {
        if ((await surveyByID(job, iso)).vms.length === 0) await removeIso(job, iso);
      }
    } catch (error) {
      // Once the node is back, ListMachines shows what is there as a leftover.
      if (troubleOf(error) !== "unreachable") throw error;
    }
  }
}

import { type DeletionReport, DriverError, type Part } from "../../kit/index.js";
import { objectKey } from "../../support/object-key.js";
import { asOnePart } from "../shared/unstarted-clones.js";
import type { Cluster } from "./api/types.js";
import { change } from "./change.js";
import type { MachineContext } from "./context.js";
import { refuseForeignDisks } from "./disks.js";
import { troubleOf } from "./errors.js";
import { mayDestroy, remedyFor } from "./failed-clones.js";
import { afterRunningTasks, reread, type Survey, surveyByID, surveyByName, surveyTarget } from "./find.js";
import { leaveHa } from "./ha.js";
import { describeHalfDestroyed, refuseHalfDestroyed } from "./half-destroyed.js";
import { type Iso, isIsoOf, isoPlaces, isosAt, isosOf, removeIso } from "./isos.js";
import { LIST_LAG_MS } from "./ledger.js";
import { isConfigured, marksOf, targetOf, type Vm } from "./ownership.js";
import { filePart, partsOf } from "./parts.js";
import { hasNeverRun, isUnstarted, refuseIfLocked, stop } from "./power.js";
import { ensureUnprotected } from "./settings.js";

export async function deleteMachine(context: MachineContext): Promise<DeletionReport> {
  const found = await findDoomed(context);
  if (!found) return { parts: [] };
  const { cluster, vms, parts } = found;
  for (const vm of vms) parts.push(...(await removeVm(context, vm, cluster)));
  for (const iso of await strayIsos(context, cluster)) {
    await removeIso(context, iso);
    parts.push(filePart(cluster, "iso", iso));
  }
  if (vms.length > 0 || context.machine.uid) context.connection.unstarted.forget(context.machine);
  return { parts, warnings: leftAloneIn(context, found) };
}

export async function previewDeletion(context: MachineContext): Promise<DeletionReport> {
  const found = await findDoomed(context);
  if (!found) return { parts: [] };
  const { cluster, vms, parts } = found;
  for (const vm of vms) {
    await refuseIfPrecious(context, vm, cluster);
    parts.push(
      ...partsOf(context.basics, cluster, vm, await isosOf(context, vm, cluster), { hasRun: hasFinished(context, vm) }),
    );
  }
  for (const iso of await strayIsos(context, cluster)) parts.push(filePart(cluster, "iso", iso));
  return { parts, warnings: leftAloneIn(context, found) };
}

/** Deletes a kept VM that has never run, so that another class can have its storage space. */
export async function releaseKept(context: MachineContext, parts: readonly Part[]): Promise<Part[]> {
  const { cluster, vms } = await surveyByName(context);
  const [vm] = vms;
  const isNamed = parts.some(({ kind, id }) => kind === "vm" && id === `${vm?.vmid}`);
  if (!vm || !isNamed || vms.length > 1 || !(await hasNeverRun(context, vm))) return [];
  const [own, ...files] = (await removeUnstarted(context, vm, cluster)).filter(({ stays }) => !stays);
  // Wait until the cluster's list shows the freed space, because the create that needs it follows at once. An aborted
  // wait is not an error, since the VM is already gone.
  await context.clock.sleep(LIST_LAG_MS, context.signal).catch(() => undefined);
  return own ? [asOnePart(own, files)] : [];
}

/**
 * Deletes a VM for which `hasNeverRun` was true. It never stops the VM, so it fails if somebody has started the VM
 * since.
 */
export async function removeUnstarted(context: MachineContext, vm: Vm, cluster: Cluster): Promise<Part[]> {
  const parts = await removeVm(context, vm, cluster, "if stopped");
  context.connection.unstarted.forget(context.machine);
  return parts;
}

/**
 * Returns the VMs to destroy, and in `parts` the resources that will stay. Returns undefined if the call has a
 * leftover's ID but the Machine has a VM by now, because the orphan collector's list can be older than that VM.
 */
async function findDoomed(context: MachineContext): Promise<(Survey & { parts: Part[] }) | undefined> {
  const target = targetOf(context.basics, context.machine);
  const found = await afterRunningTasks(context, () =>
    target && target !== "leftover" ? surveyTarget(context, target) : surveyByName(context),
  );
  if (target === "leftover") return found.vms.length > 0 ? undefined : { ...found, parts: [] };
  const vmid = target?.vmid ?? context.connection.unstarted.of(context.machine)?.vmid;
  refuseHalfDestroyed(found, vmid);

  const doomed = { ...found, vms: [...found.vms], parts: [] as Part[] };
  for (const vm of found.failedClones) {
    const stays = `its clone failed to join the pool, where the login has its rights: ${remedyFor(vm)}`;
    if (await mayDestroy(context, vm)) doomed.vms.push(vm);
    else doomed.parts.push({ kind: "vm", id: `${vm.vmid}`, name: vm.config.name, uses: [], stays });
  }
  return doomed;
}

/**
 * Removes the VM from HA, stops it, deletes its ISO, and destroys it. In this order, a crash never leaves an ISO behind
 * without its VM.
 */
async function removeVm(context: MachineContext, found: Vm, cluster: Cluster, only?: "if stopped"): Promise<Part[]> {
  const { connection, signal } = context;
  const survey = (): Promise<Survey> => surveyByID(context, found.marks);
  const isGone = async (): Promise<boolean> => isEmpty(await survey(), found);
  let hasRun = hasFinished(context, found);
  let parts: Part[] = partsOf(context.basics, cluster, found, [], { hasRun });
  try {
    await refuseIfPrecious(context, found, cluster);
    const vm = await ensureUnprotected(context, found);
    const { running, inHa } = await connection.powerOf(vm, signal);
    if (running && only) throw new DriverError("Aborted", `VM ${vm.vmid} has just been started`);
    if (inHa) await leaveHa(context, vm);
    if (running) {
      hasRun = true;
      await stop(context, await reread(context, vm));
    }
    const isos = await isosOf(context, vm, cluster);
    parts = partsOf(context.basics, cluster, found, isos, { hasRun });
    for (const iso of isos) await removeIso(context, iso);
    const last = await reread(context, vm);
    await refuseIfPrecious(context, last, cluster);
    const what = `the destruction of VM ${vm.vmid}`;
    const upid = await change(context, { what, vm: last, send: () => connection.destroy(vm, signal), isDone: isGone });
    // The destroy task succeeds even if it cannot delete a disk. Only its log shows that.
    const log = upid ? await connection.tasks.log(upid, signal) : [];
    for (const part of parts) part.stays = log.find((line) => line.includes(`Could not remove disk '${part.id}'`));
  } catch (error) {
    // The VM is no longer on that node. Look again, to find out whether it was destroyed or has migrated.
    if (troubleOf(error) !== "absent") throw error;
    const after = await afterRunningTasks(context, survey);
    refuseHalfDestroyed(after, found.vmid);
    if (!isEmpty(after, found)) throw error;
  }
  connection.ledger.cancel(objectKey(context.machine), found.vmid);
  return parts;
}

function isEmpty({ vms, failedClones, stubs, others }: Survey, { marks }: Vm): boolean {
  const isRenamed = others.some(({ vmid, config }) => marksOf(vmid, config)?.uuid === marks.uuid);
  return (
    vms.length + failedClones.length === 0 && !isRenamed && !stubs.some(({ config }) => config.lock === "destroyed")
  );
}

async function refuseIfPrecious(context: MachineContext, vm: Vm, cluster: Cluster): Promise<void> {
  refuseIfLocked(vm);
  // An unconfigured clone has only inherited its protection from the template, so that does not count.
  if (vm.config.protection === "1" && isConfigured(vm)) {
    throw new DriverError(
      "FailedPrecondition",
      `VM ${vm.vmid} is protected: turn its protection off to have it deleted`,
    );
  }
  await refuseForeignDisks(context, vm, cluster);
}

/**
 * Finds the Machine's ISOs whose VM is gone, for example because somebody removed it by hand. For each ISO, this reads
 * the guest with its VMID again.
 */
async function strayIsos(context: MachineContext, cluster: Cluster): Promise<Iso[]> {
  const strays: Iso[] = [];
  for (const place of isoPlaces(context.basics, cluster)) {
    try {
      for (const iso of (await isosAt(context, place)).filter(({ machine }) => machine === context.machine.name)) {
        const { vms, others } = await surveyByID(context, iso);
        if (![...vms, ...others].some(({ config }) => isIsoOf(context.basics, iso, config))) strays.push(iso);
      }
    } catch (error) {
      // Skip an unreachable node. Once it is back, ListMachines reports any ISO on it as a leftover.
      if (troubleOf(error) !== "unreachable") throw error;
    }
  }
  return strays;
}

/** If the delete found no VM, returns warnings about similar VMs that the caller may have meant. */
function leftAloneIn({ machine }: MachineContext, { vms, stubs, others }: Survey): string[] {
  if (vms.length > 0) return [];
  const namesakes = others.filter(
    ({ vmid, config }) => (marksOf(vmid, config)?.machine ?? config.name) === machine.name,
  );
  return [
    ...namesakes.map(({ vmid }) => `VM ${vmid} was left alone: it has been renamed, or its marks are not this class's`),
    // A half-destroyed VM has no ownership marks left, so it only gets a warning.
    ...stubs.filter(({ config }) => config.lock === "destroyed").map(describeHalfDestroyed),
  ];
}

/**
 * Whether the VM was once fully provisioned. A Machine gets its provider ID only from a successful create. But the
 * orphan collector also calls with the IDs of kept clones, so the ID alone is not enough.
 */
function hasFinished(context: MachineContext, vm: Vm): boolean {
  return context.machine.providerID !== "" && isConfigured(vm) && !isUnstarted(context, vm);
}

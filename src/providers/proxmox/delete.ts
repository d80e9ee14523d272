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

/** Removes a VM that never got to run, so that another class can have its space. */
export async function releaseKept(context: MachineContext, parts: readonly Part[]): Promise<Part[]> {
  const { cluster, vms } = await surveyByName(context);
  const [vm] = vms;
  const isNamed = parts.some(({ kind, id }) => kind === "vm" && id === `${vm?.vmid}`);
  if (!vm || !isNamed || vms.length > 1 || !(await hasNeverRun(context, vm))) return [];
  const [own, ...files] = (await removeUnstarted(context, vm, cluster)).filter(({ stays }) => !stays);
  // The create that needs the space follows at once, and would still see the old figures. The VM is gone either way.
  await context.clock.sleep(LIST_LAG_MS, context.signal).catch(() => undefined);
  return own ? [asOnePart(own, files)] : [];
}

/** For a VM that `hasNeverRun`. It cuts no power, so Proxmox refuses if somebody has started the VM since. */
export async function removeUnstarted(context: MachineContext, vm: Vm, cluster: Cluster): Promise<Part[]> {
  const parts = await removeVm(context, vm, cluster, "if stopped");
  context.connection.unstarted.forget(context.machine);
  return parts;
}

/**
 * The VMs to destroy, and the parts that will stay.
 * Undefined for a leftover's ID that is stale: the orphan collector's entry may be older than the Machine's VM.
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

/** Ends HA, stops the VM, removes its user data, and destroys it: in this order, no crash leaves the ISO without its VM. */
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
    // A disk that cannot be freed does not fail the task, and only its log tells.
    const log = upid ? await connection.tasks.log(upid, signal) : [];
    for (const part of parts) part.stays = log.find((line) => line.includes(`Could not remove disk '${part.id}'`));
  } catch (error) {
    // It is no longer on that node. Only a new look tells an earlier destroy from a migration.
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
  // Until then, its protection is only the template's.
  if (vm.config.protection === "1" && isConfigured(vm)) {
    throw new DriverError(
      "FailedPrecondition",
      `VM ${vm.vmid} is protected: turn its protection off to have it deleted`,
    );
  }
  await refuseForeignDisks(context, vm, cluster);
}

/** The Machine's ISOs whose VM is gone, as after a removal by hand. Each is judged by a new look at its VMID. */
async function strayIsos(context: MachineContext, cluster: Cluster): Promise<Iso[]> {
  const strays: Iso[] = [];
  for (const place of isoPlaces(context.basics, cluster)) {
    try {
      for (const iso of (await isosAt(context, place)).filter(({ machine }) => machine === context.machine.name)) {
        const { vms, others } = await surveyByID(context, iso);
        if (![...vms, ...others].some(({ config }) => isIsoOf(context.basics, iso, config))) strays.push(iso);
      }
    } catch (error) {
      // Once the node is back, ListMachines shows what is there as a leftover.
      if (troubleOf(error) !== "unreachable") throw error;
    }
  }
  return strays;
}

/** Where no VM was found, tells of those that a person may have meant. */
function leftAloneIn({ machine }: MachineContext, { vms, stubs, others }: Survey): string[] {
  if (vms.length > 0) return [];
  const namesakes = others.filter(
    ({ vmid, config }) => (marksOf(vmid, config)?.machine ?? config.name) === machine.name,
  );
  return [
    ...namesakes.map(({ vmid }) => `VM ${vmid} was left alone: it has been renamed, or its marks are not this class's`),
    // Nothing on it tells whose it was.
    ...stubs.filter(({ config }) => config.lock === "destroyed").map(describeHalfDestroyed),
  ];
}

/** Only a create that succeeded gives a Machine its ID. The orphan collector also has those of kept clones. */
function hasFinished(context: MachineContext, vm: Vm): boolean {
  return context.machine.providerID !== "" && isConfigured(vm) && !isUnstarted(context, vm);
}

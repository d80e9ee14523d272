/**
 * A delete powers off, detaches and destroys. Destroying a VM deletes all its disks, so any disk that was not created
 * for the Machine must be detached first.
 */
import { type DeletionReport, DriverError, InvalidInput, type Part } from "../../kit/index.js";
import { retrieve, retrieveOne } from "./api/properties.js";
import type { Vm } from "./api/vms.js";
import type { Element } from "./api/xml.js";
import type { MachineContext } from "./context.js";
import { fileOf, foreignDisks, guessedMark, ownDisks } from "./disks.js";
import { findVm } from "./find.js";
import { findDatacenter } from "./names.js";
import { keptPart, partsOf } from "./parts.js";
import { hasNeverRun } from "./power.js";
import { afterRunningTasks, ensureByTask, unreadable } from "./steps.js";
import { findTemplate } from "./template.js";

/** A VM that may be destroyed, with the `disks` mark that lists its own disks. */
interface Doomed {
  vm: Vm;
  disks: string;
}

export async function deleteMachine(context: MachineContext): Promise<DeletionReport> {
  const doomed = await findDoomed(context);
  if (!doomed) return { parts: [] };
  await ensureByTask(context, doomed.vm, {
    action: `power off ${doomed.vm.name}`,
    method: "PowerOffVM_Task",
    done: (now) => !now || now.powerState === "poweredOff",
  });
  await destroy(context, doomed);
  return reportOf(doomed);
}

export async function previewDeletion(context: MachineContext): Promise<DeletionReport> {
  const doomed = await findDoomed(context);
  return doomed ? reportOf(doomed) : { parts: [] };
}

export async function releaseKept(context: MachineContext, parts: readonly Part[]): Promise<Part[]> {
  const clone = context.connection.unstarted.of(context.machine);
  const isNamed = parts.some(({ kind, id }) => kind === "vm" && id === clone?.id);
  const removed = isNamed && clone && (await removeUnstarted(context, clone.id));
  return removed ? [keptPart(removed, true)] : [];
}

/**
 * Destroys the clone and returns it, if `hasNeverRun` is true. It never powers the VM off, so vCenter rejects the
 * destroy if somebody has started the VM meanwhile.
 */
export async function removeUnstarted(context: MachineContext, id: string): Promise<Vm | undefined> {
  if (context.connection.unstarted.of(context.machine)?.id !== id) return undefined;
  const doomed = await findDoomed(context);
  if (!doomed || !(await hasNeverRun(context, doomed.vm))) return undefined;
  await destroy(context, doomed);
  return doomed.vm;
}

async function findDoomed(context: MachineContext): Promise<Doomed | undefined> {
  const found = await findVm(context);
  if (found && !found.readable) throw unreadable(found);
  const vm = await afterRunningTasks(context, found);
  if (!vm) return undefined;
  if (vm.connectionState !== "connected") throw unreadable(vm);
  const doomed = { vm, disks: vm.marks.disks || (await guessDisks(context, vm)) };
  await refuseForeignDisksInSnapshots(context, doomed);
  return doomed;
}

/**
 * Guesses the `disks` mark for a VM that has none. It reads the template only if that can change the result, and a
 * template that no longer exists does not block the delete.
 */
async function guessDisks(context: MachineContext, vm: Vm): Promise<string> {
  const { connection, signal } = context;
  const { datacenter, templateVM } = context.basics;
  const certain = guessedMark(vm);
  if (!templateVM || foreignDisks(vm.devices, certain).every((disk) => disk.at("vDiskId"))) return certain;
  try {
    const within = findDatacenter(await connection.inventory(signal), datacenter);
    return guessedMark(vm, (await findTemplate(connection, within, templateVM, signal)).devices);
  } catch (caught) {
    if (caught instanceof InvalidInput) return certain;
    throw caught;
  }
}

function reportOf(doomed: Doomed): DeletionReport {
  return {
    parts: partsOf(doomed.vm, ownDisks(doomed.vm.devices, doomed.disks)),
    warnings: foreignIn(doomed)
      .filter((disk) => !disk.at("vDiskId"))
      .map(
        (disk) => `the disk ${fileOf(disk)} is only detached, since nothing shows that it was made for this machine`,
      ),
  };
}

async function destroy(context: MachineContext, { vm: found, disks }: Doomed): Promise<void> {
  const { connection } = context;
  const { name, ref } = found;
  let vm = await connection.vms.read(ref, context.signal);
  if (vm) await refuseForeignDisksInSnapshots(context, { vm, disks });
  if (vm && foreignIn({ vm, disks }).length > 0) {
    await detach(context, { vm, disks });
    vm = await connection.vms.read(ref, context.signal);
  }
  if (vm && (vm.name !== name || foreignIn({ vm, disks }).length > 0)) {
    throw new DriverError("Aborted", `${name} has just got another name or disk, so it is not destroyed yet`);
  }
  if (vm) await ensureByTask(context, vm, { action: `destroy ${name}`, method: "Destroy_Task", done: (now) => !now });
  connection.unstarted.forget(context.machine);
}

async function detach(context: MachineContext, { vm, disks }: Doomed): Promise<void> {
  const foreign = foreignIn({ vm, disks });
  try {
    await ensureByTask(context, vm, {
      action: `detach ${foreign.map(fileOf).join(", ")} from ${vm.name}`,
      method: "ReconfigVM_Task",
      // Without a `fileOperation`, this only detaches the disk, and its file stays.
      args: { spec: { deviceChange: foreign.map((device) => ({ operation: "remove", device })) } },
      done: (now) => !now || foreignIn({ vm: now, disks }).length === 0,
    });
  } catch (caught) {
    throw DriverError.from(caught).adding("the VM is not destroyed, since that would delete the volume");
  }
}

/**
 * Throws if a snapshot may contain somebody else's disk. A snapshot still refers to a disk after it is detached, and is
 * deleted with the VM.
 */
async function refuseForeignDisksInSnapshots(context: MachineContext, doomed: Doomed): Promise<void> {
  const { connection, signal } = context;
  const { vm, disks } = doomed;
  if (!vm.hasSnapshot) return;
  const action = `read the snapshots of ${vm.name}`;
  const layout = await retrieveOne(connection.session, { action, ref: vm.ref, paths: ["layoutEx.snapshot"] }, signal);
  const from = (layout?.list("layoutEx.snapshot") ?? []).flatMap((one) => one.at("key")?.ref ?? []);
  const paths = { VirtualMachineSnapshot: ["config.hardware.device"] };
  const snapshots = from.length > 0 ? await retrieve(connection.session, { action, from, paths }, signal) : [];
  const held = snapshots.flatMap((snapshot) => foreignDisks(snapshot.list("config.hardware.device"), disks));
  const [volume] = [...foreignIn(doomed), ...held];
  if (volume === undefined) return;
  const message = `a snapshot of ${vm.name} may hold the volume ${fileOf(volume)}; remove the VM's snapshots`;
  throw new DriverError("FailedPrecondition", message);
}

function foreignIn({ vm, disks }: Doomed): Element[] {
  // An unreadable VM shows no devices, which must not be mistaken for having no foreign disks.
  if (!vm.readable) throw unreadable(vm);
  return foreignDisks(vm.devices, disks);
}

/** Power off, detach, destroy. Destroying a VM deletes every disk that it has, so others' must be off it first. */
import { DriverError } from "../../driver/errors.js";
import type { Deletion, DeletionReport, MachineCall } from "../../driver/provider.js";
import { retrieve, retrieveOne } from "./api/properties.js";
import type { VCenter } from "./api/vcenter.js";
import type { Vm } from "./api/vms.js";
import type { Element } from "./api/xml.js";
import { fileOf, foreignDisks, guessedMark } from "./disks.js";
import { findVm } from "./find.js";
import { findDatacenter, Misfit } from "./names.js";
import { readScope } from "./spec.js";
import { ensureByTask, machineKey, settled, unreadable } from "./steps.js";
import { disksOf, findTemplate } from "./template.js";

/** A VM that may be destroyed, with the mark that names its own disks. */
interface Doomed {
  vm: Vm;
  disks: string;
}

export async function deleteMachine(vcenter: VCenter, call: MachineCall): Promise<Deletion> {
  const doomed = await findDoomed(vcenter, call);
  if (!doomed) return { freedCapacity: false, parts: [] };
  await ensureByTask(vcenter, call, doomed.vm, {
    action: `power off ${doomed.vm.name}`,
    method: "PowerOffVM_Task",
    done: (now) => !now || now.powerState === "poweredOff",
  });
  await destroy(vcenter, call, doomed);
  // A clone that never started held no CPU or memory, so a turn for a waiting Machine would be refused again.
  return { freedCapacity: doomed.vm.powerState === "poweredOn", ...reportOf(doomed) };
}

export async function previewDeletion(vcenter: VCenter, call: MachineCall): Promise<DeletionReport> {
  const doomed = await findDoomed(vcenter, call);
  return doomed ? reportOf(doomed) : { parts: [] };
}

/** It cuts no power, so vCenter refuses if somebody starts the VM meanwhile. */
export async function releaseKept(vcenter: VCenter, call: MachineCall): Promise<boolean> {
  const clone = vcenter.unstarted.of(machineKey(call));
  const doomed = clone && (await findDoomed(vcenter, call));
  if (!doomed || doomed.vm.ref.id !== clone.id || doomed.vm.powerState !== "poweredOff") return false;
  if (await vcenter.vms.wasPoweredOn(clone, call.signal)) return false;
  await destroy(vcenter, call, doomed);
  return true;
}

async function findDoomed(vcenter: VCenter, call: MachineCall): Promise<Doomed | undefined> {
  const found = await findVm(vcenter, call, readScope(call));
  if (found && !found.readable) throw unreadable(found);
  const vm = await settled(vcenter, found, call.signal);
  if (!vm) return undefined;
  if (vm.connectionState !== "connected") throw unreadable(vm);
  const doomed = { vm, disks: vm.marks.disks || (await guessDisks(vcenter, call, vm)) };
  await refuseForeignDisksInSnapshots(vcenter, call, doomed);
  return doomed;
}

/** The template is asked only where that can make a difference, and one that is gone blocks nothing. */
async function guessDisks(vcenter: VCenter, call: MachineCall, vm: Vm): Promise<string> {
  const { datacenter, templateVM } = readScope(call);
  const certain = guessedMark(vm);
  if (!templateVM || foreignDisks(vm.devices, certain).every((disk) => disk.at("vDiskId"))) return certain;
  try {
    const within = findDatacenter(await vcenter.inventory(call.signal), datacenter);
    return guessedMark(vm, (await findTemplate(vcenter, within, templateVM, call.signal)).devices);
  } catch (caught) {
    if (caught instanceof Misfit) return certain;
    throw caught;
  }
}

function reportOf(doomed: Doomed): DeletionReport {
  const foreign = foreignIn(doomed);
  const own = disksOf(doomed.vm.devices).filter((disk) => !foreign.includes(disk));
  return {
    parts: [{ kind: "vm", id: doomed.vm.ref.id }, ...own.map((disk) => ({ kind: "disk", id: fileOf(disk) }))],
    warnings: foreign
      .filter((disk) => !disk.at("vDiskId"))
      .map(
        (disk) => `the disk ${fileOf(disk)} is only detached, since nothing shows that it was made for this machine`,
      ),
  };
}

async function destroy(vcenter: VCenter, call: MachineCall, { vm: found, disks }: Doomed): Promise<void> {
  const { name, ref } = found;
  let vm = await vcenter.vms.read(ref, call.signal);
  if (vm) await refuseForeignDisksInSnapshots(vcenter, call, { vm, disks });
  if (vm && foreignIn({ vm, disks }).length > 0) {
    await detach(vcenter, call, { vm, disks });
    vm = await vcenter.vms.read(ref, call.signal);
  }
  if (vm && (vm.name !== name || foreignIn({ vm, disks }).length > 0)) {
    throw new DriverError("Aborted", `${name} has just got another name or disk, so it is not destroyed yet`);
  }
  if (vm)
    await ensureByTask(vcenter, call, vm, { action: `destroy ${name}`, method: "Destroy_Task", done: (now) => !now });
  vcenter.unstarted.forget(machineKey(call));
}

async function detach(vcenter: VCenter, call: MachineCall, { vm, disks }: Doomed): Promise<void> {
  const foreign = foreignIn({ vm, disks });
  try {
    await ensureByTask(vcenter, call, vm, {
      action: `detach ${foreign.map(fileOf).join(", ")} from ${vm.name}`,
      method: "ReconfigVM_Task",
      // Without a fileOperation, the file stays.
      args: { spec: { deviceChange: foreign.map((device) => ({ operation: "remove", device })) } },
      done: (now) => !now || foreignIn({ vm: now, disks }).length === 0,
    });
  } catch (caught) {
    throw DriverError.from(caught).adding("the VM is not destroyed, since that would delete the volume");
  }
}

/** A snapshot keeps its hold on a disk that was detached, and goes with the VM. */
async function refuseForeignDisksInSnapshots(
  { session }: VCenter,
  { signal }: MachineCall,
  doomed: Doomed,
): Promise<void> {
  const { vm, disks } = doomed;
  if (!vm.hasSnapshot) return;
  const action = `read the snapshots of ${vm.name}`;
  const layout = await retrieveOne(session, { action, ref: vm.ref, paths: ["layoutEx.snapshot"] }, signal);
  const from = (layout?.list("layoutEx.snapshot") ?? []).flatMap((one) => one.at("key")?.ref ?? []);
  const paths = { VirtualMachineSnapshot: ["config.hardware.device"] };
  const snapshots = from.length > 0 ? await retrieve(session, { action, from, paths }, signal) : [];
  const held = snapshots.flatMap((snapshot) => foreignDisks(snapshot.list("config.hardware.device"), disks));
  const [volume] = [...foreignIn(doomed), ...held];
  if (volume === undefined) return;
  const message = `a snapshot of ${vm.name} may hold the volume ${fileOf(volume)}; remove the VM's snapshots`;
  throw new DriverError("FailedPrecondition", message);
}

function foreignIn({ vm, disks }: Doomed): Element[] {
  // Without the configuration, "no disks" would be a guess.
  if (!vm.readable) throw unreadable(vm);
  return foreignDisks(vm.devices, disks);
}

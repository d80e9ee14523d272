/** Power off, detach, destroy. Destroying a VM deletes every disk that it has, so its volumes must be off it first. */
import { DriverError } from "../../driver/errors.js";
import type { Deletion, MachineCall } from "../../driver/provider.js";
import { retrieveOne } from "./api/properties.js";
import type { VCenter } from "./api/vcenter.js";
import type { Vm } from "./api/vms.js";
import { findVm } from "./find.js";
import { readScope } from "./spec.js";
import { ensureByTask, settled, unreadable } from "./steps.js";
import { fileOf, isOwnFile, volumesOf } from "./volumes.js";

export async function deleteMachine(vcenter: VCenter, call: MachineCall): Promise<Deletion> {
  const vm = await ownVm(vcenter, call);
  if (vm) await remove(vcenter, call, vm);
  // A clone that never started held no CPU or memory, so a turn for a waiting Machine would be refused again.
  return { freedCapacity: vm?.powerState === "poweredOn" };
}

export async function releaseKept(vcenter: VCenter, call: MachineCall): Promise<boolean> {
  const vm = await ownVm(vcenter, call);
  if (vm?.powerState !== "poweredOff") return false;
  await remove(vcenter, call, vm);
  return true;
}

async function ownVm(vcenter: VCenter, call: MachineCall): Promise<Vm | undefined> {
  const vm = await findVm(vcenter, call, readScope(call.spec));
  if (vm && !vm.readable) throw unreadable(vm);
  return settled(vcenter, vm, call.signal);
}

async function remove(vcenter: VCenter, call: MachineCall, found: Vm): Promise<void> {
  const { name, ref } = found;
  if (found.connectionState !== "connected") throw unreadable(found);
  await ensureByTask(vcenter, call, found, {
    action: `power off ${name}`,
    method: "PowerOffVM_Task",
    done: (now) => !now || now.powerState === "poweredOff",
  });

  let vm = await vcenter.vms.read(ref, call.signal);
  if (vm?.hasSnapshot) await refuseVolumesInSnapshots(vcenter, call, vm);
  if (vm && volumesOf(vm).length > 0) {
    await detach(vcenter, call, vm);
    vm = await vcenter.vms.read(ref, call.signal);
  }
  if (!vm) return;
  if (volumesOf(vm).length > 0)
    throw new DriverError("Aborted", `${name} has a volume again, so it is not destroyed yet`);
  await ensureByTask(vcenter, call, vm, { action: `destroy ${name}`, method: "Destroy_Task", done: (now) => !now });
}

async function detach(vcenter: VCenter, call: MachineCall, vm: Vm): Promise<void> {
  const volumes = volumesOf(vm);
  try {
    await ensureByTask(vcenter, call, vm, {
      action: `detach ${volumes.map(fileOf).join(", ")} from ${vm.name}`,
      method: "ReconfigVM_Task",
      // Without a fileOperation, the file stays.
      args: { spec: { deviceChange: volumes.map((device) => ({ operation: "remove", device })) } },
      done: (now) => !now || volumesOf(now).length === 0,
    });
  } catch (caught) {
    throw DriverError.from(caught).adding("the VM is not destroyed, since that would delete the volume");
  }
}

/** A snapshot keeps its hold on a disk that was detached, and goes with the VM. */
async function refuseVolumesInSnapshots({ session }: VCenter, { signal }: MachineCall, vm: Vm): Promise<void> {
  const query = { action: `read the files of ${vm.name}`, ref: vm.ref, paths: ["layoutEx.file"] };
  const files = ((await retrieveOne(session, query, signal))?.list("layoutEx.file") ?? [])
    .filter((file) => file.at("type")?.text === "diskDescriptor")
    .map((file) => file.at("name")?.text ?? "");
  const [volume] = [...volumesOf(vm).map(fileOf), ...files.filter((file) => !isOwnFile(vm, file))];
  if (volume === undefined) return;
  const message = `a snapshot of ${vm.name} may hold the volume ${volume}; remove the VM's snapshots`;
  throw new DriverError("FailedPrecondition", message);
}

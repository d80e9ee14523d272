/** Finds a Machine's VM, or proves that there is none. */
import { DriverError } from "../../driver/errors.js";
import type { MachineCall } from "../../driver/provider.js";
import type { VCenter } from "./api/vcenter.js";
import type { Vm } from "./api/vms.js";
import { inFolder, Misfit } from "./names.js";
import { machineOf, uuidIn } from "./ownership.js";
import type { Scope } from "./spec.js";

/** The Machine's own VM, or one that is not `readable` and so may be. */
export async function findVm(vcenter: VCenter, call: MachineCall, scope: Scope): Promise<Vm | undefined> {
  const { name, providerID } = call.machine;
  const uuid = uuidIn(providerID);
  // An ID is never given up for the name: the orphan collector sends stale IDs with the names of live Machines.
  const found = await (uuid ? byUuid(vcenter, call, scope, uuid) : byName(vcenter, call, scope));
  const own = found.filter((vm) => machineOf(vm, scope.tags) === name);
  const named = own.length > 1 ? own.filter((vm) => vm.name === name) : own;
  if (own.length > 1 && named.length !== 1) {
    const ids = own.map(({ ref }) => ref.id).join(", ");
    throw new DriverError("FailedPrecondition", `several VMs claim to be ${name} (${ids}); remove the copies`);
  }
  const vm = named[0] ?? found.find(({ readable }) => !readable);
  if (vm || !uuid || found.length === 0) return vm;
  const message = `the VM ${providerID} is not marked as machine ${name} of this cluster; it is left alone`;
  throw new DriverError("FailedPrecondition", message);
}

async function byUuid(vcenter: VCenter, { machine, signal }: MachineCall, scope: Scope, uuid: string): Promise<Vm[]> {
  const found = await vcenter.vms.byUuid(uuid, signal);
  if (found.length > 0) return found;
  // vCenter is as silent about a VM that the user may no longer see. Only a folder that still answers proves absence.
  const namesake = await inFolder(vcenter, scope, signal, ({ ref }) => vcenter.vms.byName(ref, machine.name, signal));
  return namesake?.uuid === uuid ? [namesake] : [];
}

async function byName(vcenter: VCenter, { machine, signal }: MachineCall, scope: Scope): Promise<Vm[]> {
  try {
    const vm = await inFolder(vcenter, scope, signal, ({ ref }) => vcenter.vms.byName(ref, machine.name, signal));
    return vm ? [vm] : [];
  } catch (caught) {
    if (!(caught instanceof Misfit)) throw caught;
    // A mistyped folder must not keep a Machine from being deleted, nor a renamed one hide its VM.
    const namesakes = (await vcenter.vmTree(signal)).filter(
      ({ ref, name }) => ref.type === "VirtualMachine" && name === machine.name,
    );
    return (await Promise.all(namesakes.map(({ ref }) => vcenter.vms.read(ref, signal)))).flatMap((vm) => vm ?? []);
  }
}

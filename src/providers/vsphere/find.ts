/** Finds a Machine's VM, or proves that there is none. */
import { DriverError } from "../../driver/errors.js";
import type { Machine, MachineCall } from "../../driver/provider.js";
import type { Entity } from "./api/inventory.js";
import type { VCenter } from "./api/vcenter.js";
import type { Vm } from "./api/vms.js";
import { inFolder, Misfit } from "./names.js";
import { isCopy, isOwned, machineOf, uuidIn } from "./ownership.js";
import type { Scope } from "./spec.js";

/** The Machine's own VM, or one that is not `readable` and so may be. Either lies in the class's folder. */
export function findVm(vcenter: VCenter, call: MachineCall, scope: Scope): Promise<Vm | undefined> {
  const uuid = uuidIn(call.machine.providerID);
  // An ID is never given up for the name: the orphan collector sends stale IDs with the names of live Machines.
  return uuid ? byUuid(vcenter, call, scope, uuid) : byName(vcenter, call, scope);
}

/** vCenter is as silent about a VM that the user may no longer see. Only a folder that still answers proves absence. */
function byUuid(
  vcenter: VCenter,
  { machine, signal }: MachineCall,
  scope: Scope,
  uuid: string,
): Promise<Vm | undefined> {
  return inFolder(vcenter, scope, signal, async (folder) => {
    const isInPlace = (vm: Vm): boolean => vm.folderID === folder.ref.id && vm.name === machine.name;
    const found = (await vcenter.vms.byUuid(uuid, signal)).filter((vm) => isInPlace(vm) || !isCopy(vm));
    const [vm = await vcenter.vms.byName(folder.ref, machine.name, signal)] = found.filter(isInPlace);
    const twins = found.filter((one) => !isInPlace(one));
    if (vm?.uuid !== uuid) {
      if (!twins[0]) return undefined;
      throw leftAlone(machine, twins[0], `it is not the VM of that name in ${folder.path}`);
    }
    const why = vm.readable && whyDoubtful(machine, scope, folder, vm, twins);
    if (why) throw leftAlone(machine, vm, why);
    return vm;
  });
}

function whyDoubtful(machine: Machine, scope: Scope, folder: Entity, vm: Vm, twins: Vm[]): string | undefined {
  if (machineOf(vm, scope) !== machine.name) return "it is not marked as that machine of this cluster and namespace";
  if (isCopy(vm)) return "it is a copy, as its instance UUID is not the one in the option mcm-driver.instance";
  // Format version 1 has no such option, and gave the VM its Machine's UID.
  if (vm.marks.instance || vm.instanceUuid === machine.uid) return undefined;
  const rival = twins.find(({ folderID, instanceUuid }) => folderID === folder.ref.id || instanceUuid === machine.uid);
  return rival && `${rival.name} (${rival.ref.id}) has the same BIOS UUID, and either may be the copy`;
}

async function byName(vcenter: VCenter, { machine, signal }: MachineCall, scope: Scope): Promise<Vm | undefined> {
  try {
    const vm = await inFolder(vcenter, scope, signal, ({ ref }) => vcenter.vms.byName(ref, machine.name, signal));
    return vm && (!vm.readable || isOwned(vm, scope)) ? vm : undefined;
  } catch (caught) {
    if (!(caught instanceof Misfit)) throw caught;
    // A mistyped folder must not keep a Machine that never had a VM from being deleted, nor a renamed one hide a VM.
    const namesakes = (await vcenter.vmTree(signal)).filter(
      ({ ref, name }) => ref.type === "VirtualMachine" && name === machine.name,
    );
    for (const { ref, path } of namesakes) {
      const vm = await vcenter.vms.read(ref, signal);
      if (vm && (!vm.readable || isOwned(vm, scope)))
        throw caught.adding(`${path} may be this machine, and was left alone`);
    }
    return undefined;
  }
}

function leftAlone({ name }: Machine, vm: Vm, why: string): DriverError {
  return new DriverError(
    "FailedPrecondition",
    `the VM ${vm.name} (${vm.ref.id}) was left alone, as it may not be ${name}: ${why}`,
  );
}

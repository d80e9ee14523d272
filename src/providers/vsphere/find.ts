/** Finds a Machine's VM, or proves that there is none. */
import { InvalidInput, leftAlone, type Machine } from "../../kit/index.js";
import type { Entity } from "./api/inventory.js";
import { describeVm, type Vm } from "./api/vms.js";
import type { MachineContext } from "./context.js";
import { inFolder } from "./names.js";
import { isCopy, isOwned, machineOf, uuidIn } from "./ownership.js";
import type { Basics } from "./spec.js";

/**
 * Returns the Machine's VM, or a VM that is not `readable` and so may be the Machine's. Both are in the class's folder.
 */
export function findVm(context: MachineContext): Promise<Vm | undefined> {
  const uuid = uuidIn(context.machine.providerID);
  // Never fall back from the ID to the name, because the orphan collector sends stale IDs with the names of live
  // Machines.
  return uuid ? byUuid(context, uuid) : byName(context);
}

/**
 * vCenter finds nothing both for a deleted VM and for one that the user may no longer see. So the VM counts as absent
 * only if its folder can still be read.
 */
function byUuid(context: MachineContext, uuid: string): Promise<Vm | undefined> {
  const { connection, basics, machine, signal } = context;
  return inFolder(context, async (folder) => {
    const isInPlace = (vm: Vm): boolean => vm.folderID === folder.ref.id && vm.name === machine.name;
    const found = (await connection.vms.byUuid(uuid, signal)).filter((vm) => isInPlace(vm) || !isCopy(vm));
    const [vm = await connection.vms.byName(folder.ref, machine.name, signal)] = found.filter(isInPlace);
    const twins = found.filter((one) => !isInPlace(one));
    // An inaccessible VM shows no UUID, so this one may be the VM that we look for.
    if (vm && !vm.uuid) return vm;
    if (vm?.uuid !== uuid) {
      if (!twins[0]) return undefined;
      throw leftAlone(describeVm(twins[0]), machine.name, `it is not the VM of that name in ${folder.path}`);
    }
    const why = vm.readable && whyDoubtful(machine, basics, folder, vm, twins);
    if (why) throw leftAlone(describeVm(vm), machine.name, why);
    return vm;
  });
}

function whyDoubtful(machine: Machine, basics: Basics, folder: Entity, vm: Vm, twins: Vm[]): string | undefined {
  if (machineOf(vm, basics) !== machine.name) return "it is not marked as that machine of this cluster and namespace";
  if (isCopy(vm)) return "it is a copy, as its instance UUID is not the one in the option mcm-driver.instance";
  // VMs of format version 1 lack the option mcm-driver.instance, and have their Machine's UID as instance UUID.
  if (vm.marks.instance || vm.instanceUuid === machine.uid) return undefined;
  const rival = twins.find(({ folderID, instanceUuid }) => folderID === folder.ref.id || instanceUuid === machine.uid);
  return rival && `${rival.name} (${rival.ref.id}) has the same BIOS UUID, and either may be the copy`;
}

async function byName(context: MachineContext): Promise<Vm | undefined> {
  const { connection, basics, machine, signal } = context;
  try {
    const vm = await inFolder(context, ({ ref }) => connection.vms.byName(ref, machine.name, signal));
    return vm && (!vm.readable || isOwned(vm, basics)) ? vm : undefined;
  } catch (caught) {
    if (!(caught instanceof InvalidInput)) throw caught;
    // The folder was not found. If the name is mistyped, a Machine that never had a VM must still be deletable. But if
    // the folder was renamed, the VM may exist, so search all folders before reporting it absent.
    const namesakes = (await connection.vmTree(signal)).filter(
      ({ ref, name }) => ref.type === "VirtualMachine" && name === machine.name,
    );
    for (const { ref, path } of namesakes) {
      const vm = await connection.vms.read(ref, signal);
      if (vm && (!vm.readable || isOwned(vm, basics)))
        throw caught.adding(`${path} may be this machine, and was left alone`);
    }
    return undefined;
  }
}

import { DriverError } from "../../driver/errors.js";
import type { ClassCall, ListedMachine } from "../../driver/provider.js";
import type { VCenter } from "./api/vcenter.js";
import { inFolder } from "./names.js";
import { machineOf, providerIdOf } from "./ownership.js";
import { readScope } from "./spec.js";

/** Powered-off VMs too: that is how the orphan collector finds a clone that ended after its Machine was deleted. */
export async function listMachines(vcenter: VCenter, { spec, signal }: ClassCall): Promise<ListedMachine[]> {
  const scope = readScope(spec);
  const vms = await inFolder(vcenter, scope, signal, ({ ref }) => vcenter.vms.inFolder(ref, signal));
  // Someone's copy of a node has its marks under another name. Listed, it would be deleted as an orphan.
  const own = vms.filter((vm) => machineOf(vm, scope.tags) === vm.name);
  return own.map((vm) => {
    if (!vm.uuid) throw new DriverError("FailedPrecondition", `vCenter does not tell the UUID of the VM ${vm.name}`);
    return { providerID: providerIdOf(scope.region, vm), name: vm.name, leftover: false };
  });
}

import { DriverError } from "../../driver/errors.js";
import type { ClassCall, Listing } from "../../driver/provider.js";
import type { VCenter } from "./api/vcenter.js";
import { inFolder } from "./names.js";
import { isOwned, looksRenamed, providerIdOf } from "./ownership.js";
import { readScope } from "./spec.js";

/** Powered-off VMs too: that is how the orphan collector finds a clone that ended after its Machine was deleted. */
export async function listMachines(vcenter: VCenter, call: ClassCall): Promise<Listing> {
  const { signal } = call;
  const scope = readScope(call);
  const vms = await inFolder(vcenter, scope, signal, ({ ref }) => vcenter.vms.inFolder(ref, signal));
  // Listed, a copy or a renamed node would be deleted as an orphan.
  const own = vms.filter((vm) => isOwned(vm, scope) && !looksRenamed(vm));
  const machines = own.map((vm) => {
    if (!vm.uuid) throw new DriverError("FailedPrecondition", `vCenter does not tell the UUID of the VM ${vm.name}`);
    return { providerID: providerIdOf(scope.region, vm), name: vm.name, leftover: false };
  });
  return { machines };
}

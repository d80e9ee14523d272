import { DriverError, type Listing } from "../../kit/index.js";
import type { ClassContext } from "./context.js";
import { inFolder } from "./names.js";
import { isOwned, looksRenamed, providerIdOf } from "./ownership.js";
import { partsOf } from "./parts.js";

/** Powered-off VMs too: that is how the orphan collector finds a clone that ended after its Machine was deleted. */
export async function listMachines(context: ClassContext): Promise<Listing> {
  const { connection, basics, signal } = context;
  const vms = await inFolder(context, ({ ref }) => connection.vms.inFolder(ref, signal));
  // Listed, a copy or a renamed node would be deleted as an orphan.
  const own = vms.filter((vm) => isOwned(vm, basics) && !looksRenamed(vm));
  const machines = own.map((vm) => {
    if (!vm.uuid) throw new DriverError("FailedPrecondition", `vCenter does not tell the UUID of the VM ${vm.name}`);
    return { providerID: providerIdOf(basics.region, vm), name: vm.name, leftover: false };
  });
  return { machines, parts: own.flatMap((vm) => partsOf(vm, [])) };
}

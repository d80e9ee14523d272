import type { ListContext, Listing } from "../../kit/index.js";
import { describeVm, type VmSummary } from "./api/vms.js";
import type { ClassContext } from "./context.js";
import { inFolder } from "./names.js";
import { isOwned, looksRenamed, marksFor, providerIdOf } from "./ownership.js";
import { partsOf } from "./parts.js";

/** Powered-off VMs too: that is how the orphan collector finds a clone that ended after its Machine was deleted. */
export async function listMachines(context: ListContext<ClassContext>): Promise<Listing> {
  const { connection, basics, log } = context;
  // Listed, a copy or a renamed node would be deleted as an orphan.
  const isOwn = (vm: VmSummary): boolean => isOwned(vm, basics) && !looksRenamed(vm);
  const own = await inFolder(context, ({ ref }) =>
    context.share([ref.id, marksFor(basics, "")], (shared) => connection.vms.inFolder(ref, isOwn, shared)),
  );
  // Without its marks, a VM's provider ID would be a guess, and a wrong one makes an orphan of a live machine.
  for (const vm of own) if (!vm.readable) log.warn(`${describeVm(vm)} is not listed while vCenter cannot read it`);
  const machines = own
    .filter(({ readable }) => readable)
    .map((vm) => ({ providerID: providerIdOf(basics.region, vm), name: vm.name, leftover: false }));
  return { machines, parts: own.flatMap((vm) => partsOf(vm, [])) };
}

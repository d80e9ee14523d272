import type { ListContext, Listing } from "../../kit/index.js";
import { describeVm, type VmSummary } from "./api/vms.js";
import type { ClassContext } from "./context.js";
import { inFolder } from "./names.js";
import { isOwned, looksRenamed, marksFor, providerIdOf } from "./ownership.js";
import { partsOf } from "./parts.js";

/**
 * Also lists powered-off VMs, so that the orphan collector finds a clone that completed after its Machine was deleted.
 */
export async function listMachines(context: ListContext<ClassContext>): Promise<Listing> {
  const { connection, basics, log } = context;
  // Leave out copies and renamed VMs. If they were listed, the orphan collector would delete them.
  const isOwn = (vm: VmSummary): boolean => isOwned(vm, basics) && !looksRenamed(vm);
  const own = await inFolder(context, ({ ref }) =>
    context.share([ref.id, marksFor(basics, "")], (shared) => connection.vms.inFolder(ref, isOwn, shared)),
  );
  // The provider ID of an unreadable VM would be a guess, and with a wrong ID the orphan collector deletes a live
  // machine.
  for (const vm of own) if (!vm.readable) log.warn(`${describeVm(vm)} is not listed while vCenter cannot read it`);
  const machines = own
    .filter(({ readable }) => readable)
    .map((vm) => ({ providerID: providerIdOf(basics.region, vm), name: vm.name, leftover: false }));
  return { machines, parts: own.flatMap((vm) => partsOf(vm, [])) };
}

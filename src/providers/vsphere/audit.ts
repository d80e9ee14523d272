/** What `audit` tells beyond the list: clones that upstream never got to mark, ages, and the commands. */
import { type Audit, type AuditedPart, type Listing, usageIn } from "../../kit/index.js";
import { namedLikeMachine } from "../shared/machine-names.js";
import type { Entity } from "./api/inventory.js";
import { describeVm, type VmSummary } from "./api/vms.js";
import type { ClassContext } from "./context.js";
import { diskKeysMark } from "./disks.js";
import { inFolder } from "./names.js";
import { clusterNames, isOwned, lacksMarks, looksRenamed } from "./ownership.js";
import { keptPart } from "./parts.js";
import { disksOf } from "./template.js";

const UNMARKED = "it lacks the cluster's marks, and only its name and folder suggest that upstream cloned it";

export function audit(context: ClassContext, listing: Listing): Promise<Audit> {
  const { connection, basics, signal } = context;
  const isNamedLikeMachine = namedLikeMachine(context, listing, clusterNames(basics));
  // Upstream sets its marks before it powers a clone on.
  const isUnmarkedClone = (vm: VmSummary): boolean =>
    lacksMarks(vm, basics) && vm.powerState === "poweredOff" && !looksRenamed(vm) && isNamedLikeMachine(vm.name);
  const isWanted = (vm: VmSummary): boolean =>
    isOwned(vm, basics) || (vm.readable ? isUnmarkedClone(vm) : isNamedLikeMachine(vm.name));

  return inFolder(context, async (folder) => {
    const vms = await connection.vms.inFolder(folder.ref, isWanted, signal);
    const created = await connection.vms.creationTimes(vms, signal);
    const strays = await Promise.all(
      vms.filter((vm) => vm.readable && isUnmarkedClone(vm)).map((vm) => strayPart(context, folder, vm)),
    );
    const parts = [...listing.parts, ...strays.flat()].map((part) => ({
      ...part,
      createdAt: created.get(part.id),
      inspect: [
        ["govc", "vm.info", "-r", pathFlag(folder, part.name)],
        ["govc", "device.ls", pathFlag(folder, part.name)],
      ],
    }));
    const unreadable = vms.filter(({ readable }) => !readable);
    return { parts, warnings: unreadable.map((vm) => `${describeVm(vm)} is left out, since vCenter cannot read it`) };
  });
}

/** Destroying a VM deletes all its disks, so one with a persistent volume gets no command. */
async function strayPart(
  { connection, signal }: ClassContext,
  folder: Entity,
  { ref }: VmSummary,
): Promise<AuditedPart[]> {
  const vm = await connection.vms.read(ref, signal);
  if (!vm) return [];
  const disks = disksOf(vm.devices);
  const whole = keptPart({ ...vm, marks: { disks: diskKeysMark(vm.devices) } }, false);
  const part = { ...whole, uses: [...whole.uses, ...usageIn(folder.path, { volumes: disks.length })] };
  if (disks.some((disk) => disk.at("vDiskId"))) {
    return [{ ...part, stays: `${UNMARKED}; it has a persistent volume, which would go with it` }];
  }
  return [{ ...part, stays: UNMARKED, remove: ["govc", "vm.destroy", pathFlag(folder, vm.name)] }];
}

/** An object's ID would name some VM in any vCenter that govc is pointed at. */
function pathFlag({ path }: Entity, name: string | undefined): string {
  return `-vm.ipath=${path}/${name}`;
}

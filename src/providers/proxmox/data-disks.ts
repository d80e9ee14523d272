/**
 * The empty disks that a class adds to the template's. The VM's ownership marks record their slots, so that a delete
 * knows that they belong to the Machine.
 */
import { DriverError } from "../../kit/index.js";
import { GIB } from "../../support/units.js";
import { freeScsiSlots, rootDiskOf } from "./api/config.js";
import type { Cluster, Config } from "./api/types.js";
import { change } from "./change.js";
import type { MachineContext } from "./context.js";
import { reread } from "./find.js";
import type { Vm } from "./ownership.js";
import { lackOf } from "./placement.js";
import type { Spec } from "./spec.js";

export function dataSlotsFor({ dataDisks = [] }: Spec, template: Config): string[] {
  return freeScsiSlots(template).slice(0, dataDisks.length);
}

/**
 * Creates each missing data disk in a request of its own, so that a lack of space can be attributed to one storage. The
 * request carries the configuration's digest, so no disk is created twice.
 */
export async function ensureDataDisks(context: MachineContext, spec: Spec, vm: Vm, cluster: Cluster): Promise<void> {
  const { connection, signal } = context;
  for (const [index, slot] of (vm.marks.dataDisks ?? []).entries()) {
    const disk = spec.dataDisks?.[index];
    if (!disk || vm.config[slot]) continue;
    const current = await reread(context, vm);
    if (current.config[slot]) continue;
    const { storage = rootDiskOf(vm.config, spec.rootDisk?.device)?.storage ?? "", sizeGiB, format, backup } = disk;
    const options = [`${storage}:${sizeGiB}`, "discard=on", format && `format=${format}`, !backup && "backup=0"];
    const request = { [slot]: options.filter(Boolean).join(","), digest: current.config.digest };
    await change(context, {
      what: `the data disk ${slot} of VM ${vm.vmid}`,
      vm: current,
      send: () => connection.configureInTask(vm, request, signal),
      isDone: async () => Boolean((await reread(context, vm)).config[slot]),
    }).catch((caught) => {
      if (DriverError.from(caught).code !== "ResourceExhausted") throw caught;
      throw DriverError.from(caught).with({ verdict: [lackOf(cluster, { node: vm.node, storage }, sizeGiB * GIB)] });
    });
  }
}

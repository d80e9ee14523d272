/** Turns a stopped clone into a running machine. */
import { DriverError, type MachineInfo, type Shortage } from "../../kit/index.js";
import { GIB } from "../../support/units.js";
import { refuseChangedAddresses, refuseRivals } from "./addresses.js";
import { rootDiskOf } from "./api/config.js";
import type { Cluster } from "./api/types.js";
import { demandOf } from "./clone.js";
import type { MachineContext } from "./context.js";
import { ensureDataDisks } from "./data-disks.js";
import { troubleOf } from "./errors.js";
import { reread } from "./find.js";
import { joinHa } from "./ha.js";
import { ensureIso, isosOf, removeIso } from "./isos.js";
import type { Vm } from "./ownership.js";
import { keptPart } from "./parts.js";
import { lackOf, nodeScope, storageScope } from "./placement.js";
import { isUnstarted, start } from "./power.js";
import { ensureNics, ensureRootDisk, ensureSettings, ensureUnprotected } from "./settings.js";
import type { Spec } from "./spec.js";
import { infoOf } from "./status.js";

/** Configures and starts the VM. Unless `isNew` is true, an earlier attempt may already have done any of the steps. */
export async function boot(
  context: MachineContext,
  spec: Spec,
  vm: Vm,
  cluster: Cluster,
  isNew: boolean,
): Promise<MachineInfo> {
  const { refusals } = context.connection;
  const { node } = vm;
  try {
    refuseChangedAddresses(spec, vm);
    const copy = await ensureNics(context, spec, await ensureUnprotected(context, vm));
    await ensureRootDisk(context, spec, copy);
    await ensureDataDisks(context, spec, copy, cluster);
    const iso = await ensureIso(context, spec, copy, isNew).catch((caught) => {
      if (DriverError.from(caught).code !== "ResourceExhausted") throw caught;
      throw DriverError.from(caught).within(() => storageScope(cluster, { node, storage: spec.isoStorage }));
    });
    const earlier = isNew ? [] : await isosOf(context, copy, cluster);
    for (const one of earlier) if (one.volid !== iso.volid) await removeIso(context, one);
    const configured = await ensureSettings(context, spec, await reread(context, copy), iso.volid);
    await refuseRivals(context, spec, configured);
    await start(context, configured);
    if (spec.ha) await joinHa(context, await reread(context, vm));
    refusals.forget(node, demandOf(context, spec, cluster));
    // Do not ask the guest agent for addresses: it cannot be up yet, and the request would block one of the node's
    // three API workers for seconds.
    return infoOf(vm);
  } catch (caught) {
    if (troubleOf(caught) === "absent") throw caught;
    const error = DriverError.from(caught);
    if (error.code !== "ResourceExhausted") throw keeping(context, error, cluster, vm);

    if (error.shortages[0]?.resource === "hosts") refusals.note(node, demandOf(context, spec, cluster));
    // Read the VM again, because its disks have grown. If that read fails, the shortage must still be reported.
    const refused = await reread(context, vm).catch(() => vm);
    const verdict = error.shortages.map((one) => {
      if (one.scope) return one;
      return one.resource === "hosts" ? { ...one, scope: nodeScope(node) } : diskShortage(spec, refused, cluster);
    });
    throw keeping(context, error.with({ verdict }), cluster, refused);
  }
}

export function keeping(context: MachineContext, error: DriverError, cluster: Cluster, vm: Vm): DriverError {
  const kept = keptPart(context.basics, cluster, vm, isUnstarted(context, vm));
  return error.keeping([kept], `VM ${vm.vmid} on node ${vm.node}`);
}

/** Describes a lack of space on the root disk's storage. */
function diskShortage({ rootDisk }: Spec, { node, config }: Vm, cluster: Cluster): Shortage {
  const { storage = "", bytes = 0 } = rootDiskOf(config, rootDisk?.device) ?? {};
  return lackOf(cluster, { node, storage }, rootDisk ? rootDisk.sizeGiB * GIB - bytes : 0);
}

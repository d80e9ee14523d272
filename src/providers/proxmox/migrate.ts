/** Moves a stopped VM to another node. That loses no data, so it is allowed even if the VM may have run. */
import { MINUTE } from "../../support/clock.js";
import { type Drive, drivesOf } from "./api/config.js";
import { startOf } from "./api/tasks.js";
import { type Cluster, storageAt } from "./api/types.js";
import { change } from "./change.js";
import type { MachineContext } from "./context.js";
import { ProxmoxError } from "./errors.js";
import { readGuest, reread } from "./find.js";
import { isosOf, isUserDataIso, removeIso } from "./isos.js";
import type { Vm } from "./ownership.js";
import { isUnstarted } from "./power.js";
import { ensureEjected } from "./settings.js";

export const MIGRATE_PRIVILEGE = "VM.Migrate";
/**
 * How long to wait before migrating again. A migration can copy whole disks before it fails, and most causes persist.
 */
const PAUSE_AFTER_FAILURE_MS = 60 * MINUTE;

export async function mayMigrate({ connection, clock, signal }: MachineContext, vm: Vm): Promise<boolean> {
  if (!(await connection.hasPrivilege(MIGRATE_PRIVILEGE, `/vms/${vm.vmid}`, signal))) return false;
  return !(await connection.tasks.hasFailedToMigrate(vm, clock.now() - PAUSE_AFTER_FAILURE_MS, signal));
}

/**
 * Whether all drives can follow the VM to `target`. Proxmox copies a local disk, but not a local CD-ROM or linked
 * clone. The ISO with the user data is no obstacle, because the driver uploads it again.
 */
export function canMigrate({ config }: Vm, target: string, cluster: Cluster): boolean {
  function canFollow({ storage, kind, volid }: Drive): boolean {
    const there = storageAt(cluster, target, storage);
    return there?.status === "available" && (there.shared || (kind !== "cdrom" && !/[:/]base-\d+-/.test(volid)));
  }
  return drivesOf(config).every((drive) => drive.volid === "none" || isUserDataIso(drive.volid) || canFollow(drive));
}

/** Returns the VM on its new node, or undefined if Proxmox has rejected the migration. */
export async function migrate(
  context: MachineContext,
  vm: Vm,
  target: string,
  cluster: Cluster,
): Promise<Vm | undefined> {
  const { connection, log, signal } = context;
  async function isDone(): Promise<boolean> {
    const guest = await readGuest(context, await connection.cluster(signal), vm.vmid);
    return guest?.node === target && !guest.config.lock;
  }
  try {
    await removeLocalIsos(context, vm, cluster);
    const current = await reread(context, vm);
    const what = `the migration of VM ${vm.vmid} to node ${target}`;
    await change(context, { what, vm: current, send: () => connection.migrate(vm, target, signal), isDone });
  } catch (caught) {
    if (!(caught instanceof ProxmoxError && caught.trouble === "refused") || caught.code === "Unavailable")
      throw caught;
    log.warn(caught.message);
    return undefined;
  }
  await carryProof(context, vm, target);
  return reread(context, { ...vm, node: target });
}

/**
 * Deletes the VM's ISOs on local storage. An attached one would block the migration, and any other would stay behind
 * with its bootstrap token.
 */
async function removeLocalIsos(context: MachineContext, vm: Vm, cluster: Cluster): Promise<void> {
  const isos = await isosOf(context, vm, cluster);
  const local = isos.filter(({ storage }) => !cluster.storages.some((one) => one.storage === storage && one.shared));
  await ensureEjected(context, await reread(context, vm), local);
  for (const iso of local) await removeIso(context, iso);
}

/**
 * Keeps the record that the VM has never run valid on its new node. The VM has left the old node, so that node's task
 * history is now final and needs only this one check.
 */
async function carryProof(context: MachineContext, before: Vm, node: string): Promise<void> {
  const { connection, machine, signal } = context;
  const clone = connection.unstarted.of(machine);
  const wasUnstarted = isUnstarted(context, before);
  connection.unstarted.forget(machine);
  if (!clone || !wasUnstarted || (await connection.tasks.hasStarted(before, startOf(clone.upid), signal))) return;
  connection.unstarted.made(machine, { ...clone, node });
}

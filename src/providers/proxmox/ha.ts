/**
 * Adds VMs to Proxmox's high availability (HA) manager, which restarts a VM elsewhere when its node fails, and removes
 * them.
 */
import { change } from "./change.js";
import type { MachineContext } from "./context.js";
import type { Vm } from "./ownership.js";

/** The privilege to change HA resources, needed on `/`. Proxmox has no narrower one. */
export const HA_PRIVILEGE = "Sys.Console";

/**
 * Call this only once the VM runs. Under HA, a failed start reports no reason, which would hide a capacity shortage.
 */
export async function joinHa(context: MachineContext, vm: Vm): Promise<void> {
  const { connection, signal } = context;
  await change(context, {
    what: `the entry of VM ${vm.vmid} into HA`,
    vm,
    send: () => connection.addToHa(vm, signal),
    isDone: async () => (await connection.powerOf(vm, signal)).inHa,
  });
}

/**
 * Does nothing without the privilege. The HA manager then carries out the stop, and the destroy removes the VM from HA.
 */
export async function leaveHa(context: MachineContext, vm: Vm): Promise<void> {
  const { connection, signal } = context;
  if (!(await connection.hasPrivilege(HA_PRIVILEGE, "/", signal))) return;
  await change(context, {
    what: `the removal of VM ${vm.vmid} from HA`,
    vm,
    send: () => connection.removeFromHa(vm, signal),
    isDone: async () => !(await connection.powerOf(vm, signal)).inHa,
  });
}

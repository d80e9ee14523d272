/** Membership of Proxmox's HA manager, which starts a VM on another node when its own has died. */
import { change } from "./change.js";
import type { MachineContext } from "./context.js";
import type { Vm } from "./ownership.js";

/** On `/`. Proxmox has none that is narrower. */
export const HA_PRIVILEGE = "Sys.Console";

/** For a VM that runs. Under HA a start would not tell why it failed, and so would hide a shortage. */
export async function joinHa(context: MachineContext, vm: Vm): Promise<void> {
  const { connection, signal } = context;
  await change(context, {
    what: `the entry of VM ${vm.vmid} into HA`,
    vm,
    send: () => connection.addToHa(vm, signal),
    isDone: async () => (await connection.powerOf(vm, signal)).inHa,
  });
}

/** Without the privilege, the HA manager does the stop, and the destroy ends the membership. */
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

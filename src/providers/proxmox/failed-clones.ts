/**
 * Adding a clone to its resource pool is the last step of Proxmox's clone task. If that fails after the clone has moved
 * to its node, Proxmox deletes the disks but leaves the VM, with our ownership marks. The driver never uses such a VM,
 * and a user whose privileges are granted on the pool cannot destroy it.
 */
import { DriverError } from "../../kit/index.js";
import type { Cluster } from "./api/types.js";
import type { MachineContext } from "./context.js";
import { isConfigured, type Vm } from "./ownership.js";

/**
 * The cause is usually transient. If it is not, every attempt would leave another VM for an administrator to remove.
 */
const MAX_FAILED_CLONES = 2;

/**
 * Whether the VM is such a failed clone. It is also true just before a healthy clone joins its pool, so trust the
 * result only after running clone tasks have ended.
 */
export async function isFailedClone(context: MachineContext, vm: Vm, cluster: Cluster): Promise<boolean> {
  const { connection, basics, signal } = context;
  if (!basics.pool || vm.config.lock || isConfigured(vm) || cluster.guests.get(vm.vmid)?.pool) return false;
  // Without Pool.Audit, the list shows no VM's pool. In that case, test for a privilege that the VM would get from the
  // pool.
  return (
    (await connection.hasPrivilege("Pool.Audit", `/pool/${basics.pool}`, signal)) || !(await mayDestroy(context, vm))
  );
}

export function mayDestroy({ connection, signal }: MachineContext, { vmid }: Vm): Promise<boolean> {
  return connection.hasPrivilege("VM.Allocate", `/vms/${vmid}`, signal);
}

export function remedyFor({ vmid, node }: Vm): string {
  return `run "qm destroy ${vmid}" on node ${node}`;
}

export function refuseMoreFailedClones(failedClones: Vm[]): void {
  if (failedClones.length < MAX_FAILED_CLONES) return;
  const remedies = failedClones.map(remedyFor).join(", and ");
  throw new DriverError(
    "FailedPrecondition",
    `${failedClones.length} clones have failed to join their pool, and have no disks: see the clone tasks for the cause, then ${remedies}`,
  );
}

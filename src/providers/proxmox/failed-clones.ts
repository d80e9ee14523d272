/**
 * A clone joins its pool last. If that fails after the move to its node, Proxmox frees its disks and leaves the VM,
 * with our marks. It is never gone on with, and a login whose rights are on the pool cannot destroy it either.
 */
import { DriverError } from "../../kit/index.js";
import type { Cluster } from "./api/types.js";
import type { MachineContext } from "./context.js";
import { isConfigured, type Vm } from "./ownership.js";

/** The cause usually passes. If it lasts, each further attempt would leave one more VM for an administrator. */
const MAX_FAILED_CLONES = 2;

/** Also true in the moment before a sound clone joins, so it is final only once running clones have ended. */
export async function isFailedClone(context: MachineContext, vm: Vm, cluster: Cluster): Promise<boolean> {
  const { connection, basics, signal } = context;
  if (!basics.pool || vm.config.lock || isConfigured(vm) || cluster.guests.get(vm.vmid)?.pool) return false;
  // Without Pool.Audit the list shows no VM's pool, but the rights that come from it still do.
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

import type { Stock } from "../../kit/index.js";
import { MINUTE } from "../../support/clock.js";
import type { Cluster } from "./api/types.js";
import type { MachineContext } from "./context.js";
import { surveyByName } from "./find.js";
import type { Vm } from "./ownership.js";
import { keptPart } from "./parts.js";
import { isUnstarted } from "./power.js";

/** How far back to search for a start of the VM. Without a limit, the node reads its whole archive of tasks. */
const HISTORY_MS = 24 * 60 * MINUTE;

export async function takeStock(context: MachineContext): Promise<Stock> {
  const { cluster, vms, stubs } = await surveyByName(context);
  const [vm] = vms;
  const count = vms.length + stubs.length;
  if (!vm || count > 1 || !(await awaitsFirstStart(context, vm, cluster))) return { hasServer: count > 0, kept: [] };
  return { hasServer: false, kept: [keptPart(context.basics, cluster, vm, isUnstarted(context, vm))] };
}

/**
 * Whether the VM has not been started yet. The status in the cluster's list is seconds old, so this also checks the
 * tasks.
 */
async function awaitsFirstStart(context: MachineContext, vm: Vm, cluster: Cluster): Promise<boolean> {
  const { connection, clock, signal } = context;
  if (vm.config.lock || cluster.guests.get(vm.vmid)?.status === "running") return false;
  return !(await connection.tasks.hasStarted(vm, clock.now() - HISTORY_MS, signal));
}

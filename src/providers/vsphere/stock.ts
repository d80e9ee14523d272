import type { Stock } from "../../kit/index.js";
import type { Vm } from "./api/vms.js";
import type { MachineContext } from "./context.js";
import { findVm } from "./find.js";
import { keptPart } from "./parts.js";
import { isUnstarted } from "./power.js";

export async function takeStock(context: MachineContext): Promise<Stock> {
  const vm = await findVm(context);
  if (!vm || !(await awaitsFirstStart(context, vm))) return { hasServer: vm !== undefined, kept: [] };
  return { hasServer: false, kept: [keptPart(vm, isUnstarted(context, vm))] };
}

async function awaitsFirstStart({ connection, signal }: MachineContext, vm: Vm): Promise<boolean> {
  if (!vm.readable || vm.connectionState !== "connected" || vm.powerState !== "poweredOff") return false;
  if ((await connection.tasks.running(vm.recentTasks, signal)).length > 0) return false;
  return !(await connection.vms.wasPoweredOn(vm.ref, signal));
}

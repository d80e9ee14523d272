import type { MachineInfo, MachineStatus } from "../../kit/index.js";
import type { Vm } from "./api/vms.js";
import type { MachineContext } from "./context.js";
import { findVm } from "./find.js";
import { providerIdOf } from "./ownership.js";

export async function getMachineStatus(context: MachineContext): Promise<MachineStatus> {
  const vm = await findVm(context);
  if (!vm) return { state: "absent" };
  const reason = whyUnfinished(context, vm);
  return reason ? { state: "unfinished", reason } : { state: "finished", ...infoOf(context, vm) };
}

export function infoOf({ basics, machine }: MachineContext, vm: Vm): MachineInfo {
  const addresses = vm.ipAddress ? [{ type: "InternalIP", address: vm.ipAddress }] : [];
  return { providerID: providerIdOf(basics.region, vm), nodeName: machine.name, addresses };
}

/** Power-on is the last step of a create, so all other steps are done if the VM is running. */
function whyUnfinished({ basics, machine }: MachineContext, vm: Vm): string | undefined {
  if (vm.connectionState !== "connected") return `its VM is ${vm.connectionState}`;
  if (!vm.readable) return "vCenter is still making its VM";
  if (vm.powerState !== "poweredOn") return `its VM is ${vm.powerState}`;
  return basics.waitForIP && !machine.providerID && !vm.ipAddress ? "its VM reports no address yet" : undefined;
}

import type { MachineCall, MachineInfo, MachineStatus } from "../../driver/provider.js";
import type { VCenter } from "./api/vcenter.js";
import type { Vm } from "./api/vms.js";
import { findVm } from "./find.js";
import { providerIdOf } from "./ownership.js";
import { type Place, readScope, type Scope } from "./spec.js";

export async function getMachineStatus(vcenter: VCenter, call: MachineCall): Promise<MachineStatus> {
  const scope = readScope(call);
  const vm = await findVm(vcenter, call, scope);
  if (!vm) return { state: "absent" };
  const reason = whyUnfinished(vm, scope, call);
  return reason ? { state: "unfinished", reason } : { state: "finished", ...infoOf(scope, call, vm) };
}

export function infoOf({ region }: Place, { machine }: MachineCall, vm: Vm): MachineInfo {
  const addresses = vm.ipAddress ? [{ type: "InternalIP", address: vm.ipAddress }] : [];
  return { providerID: providerIdOf(region, vm), nodeName: machine.name, addresses };
}

/** Power-on is the last step of a create, so a running VM has had all the others. */
function whyUnfinished(vm: Vm, { waitForIP }: Scope, { machine }: MachineCall): string | undefined {
  if (vm.connectionState !== "connected") return `its VM is ${vm.connectionState}`;
  if (!vm.readable) return "vCenter is still making its VM";
  if (vm.powerState !== "poweredOn") return `its VM is ${vm.powerState}`;
  return waitForIP && !machine.providerID && !vm.ipAddress ? "its VM reports no address yet" : undefined;
}

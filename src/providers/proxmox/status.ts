import { isIP } from "node:net";
import { DriverError, type MachineInfo, type MachineStatus } from "../../kit/index.js";
import { hasAgent, keysOf, macOf } from "./api/config.js";
import type { MachineContext } from "./context.js";
import { bestVm, surveyByName, surveyTarget } from "./find.js";
import { isLinkLocal } from "./ip.js";
import { isConfigured, targetOf, type Vm } from "./ownership.js";

export async function getMachineStatus(context: MachineContext): Promise<MachineStatus> {
  const target = targetOf(context.basics, context.machine);
  if (target === "leftover") return { state: "absent" };
  const survey = await (target ? surveyTarget(context, target) : surveyByName(context));
  const vm = await bestVm(context, survey);
  if (!vm) {
    // With a provider ID, a stub is not a clone in progress: the VM was complete once, so it is being destroyed.
    const stub = target ? undefined : survey.stubs[0];
    return stub
      ? { state: "unfinished", reason: `VM ${stub.vmid} is locked (${stub.config.lock})` }
      : { state: "absent" };
  }
  if (!isConfigured(vm)) return { state: "unfinished", reason: `VM ${vm.vmid} is not configured yet` };
  const { running, inHa } = await context.connection.powerOf(vm, context.signal);
  if (!running) return { state: "unfinished", reason: `VM ${vm.vmid} is stopped` };
  if (context.basics.ha && !inHa && !target) return { state: "unfinished", reason: `VM ${vm.vmid} is not in HA yet` };
  return { state: "finished", ...infoOf(vm, await addressesOf(context, vm)) };
}

/** The static addresses come first, and then those that the guest has `reported`. */
export function infoOf({ marks }: Vm, reported: string[] = []): MachineInfo {
  const all = new Set([...(marks.addresses ?? []), ...reported]);
  const addresses = [...all].map((address) => ({ type: "InternalIP", address }));
  return { providerID: marks.providerID, nodeName: marks.machine, addresses };
}

/**
 * Returns the addresses that the guest agent reports for the VM's own NICs. The list is empty if the agent does not
 * respond, as during boot or when it is not installed.
 */
export async function addressesOf({ connection, log, signal }: MachineContext, vm: Vm): Promise<string[]> {
  if (!hasAgent(vm.config)) return [];
  const interfaces = await connection.guestInterfaces(vm, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    log.debug({ code: DriverError.from(error).code }, "the guest agent gave no addresses");
    return [];
  });
  return keysOf(vm.config, "net")
    .map((key) => macOf(vm.config[key])?.toLowerCase())
    .flatMap((mac) => interfaces.filter((one) => one["hardware-address"].toLowerCase() === mac))
    .flatMap((one) => one["ip-addresses"].map((address) => address["ip-address"]))
    .filter((address) => isIP(address) && !isLinkLocal(address));
}

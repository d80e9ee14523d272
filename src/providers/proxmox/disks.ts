/** Proxmox frees each volume whose name holds the VM's VMID, and has no way to spare one. */
import { DriverError } from "../../kit/index.js";
import { type Drive, diskKeysOf, drivesOf, rootDiskOf } from "./api/config.js";
import type { Cluster } from "./api/types.js";
import type { MachineContext } from "./context.js";
import type { Vm } from "./ownership.js";
import { specSchema } from "./spec.js";
import { findTemplates } from "./templates.js";

/** The disks that destroying the VM would free. */
export function disksGoingWith({ vmid, config }: Vm): Drive[] {
  return drivesOf(config).filter(
    ({ kind, volid }) => (kind === "disk" || kind === "unused") && new RegExp(`[:/]vm-${vmid}-`).test(volid),
  );
}

/** Refuses if the VM has a disk that was not made for its Machine, and that would go with it. */
export async function refuseForeignDisks(context: MachineContext, vm: Vm, cluster: Cluster): Promise<void> {
  const made = vm.marks.disks ?? (await guessDiskKeys(context, vm, cluster));
  const foreign = disksGoingWith(vm).find(({ key, volid }) => !made.includes(key) || volid.includes("-pvc-"));
  if (!foreign) return;
  const remedy = foreign.volid.includes("-pvc-")
    ? "give it to another VMID, and keep the CSI plugin's controllerVmID out of vmidRange"
    : `give it to another VM with "qm disk move ${vm.vmid} ${foreign.key} --target-vmid", or remove it`;
  throw new DriverError(
    "FailedPrecondition",
    `destroying VM ${vm.vmid} would delete the volume ${foreign.volid}: ${remedy}`,
  );
}

/** Format version 1 records no disks. Beyond root disk and firmware, only the class's template can vouch for one. */
async function guessDiskKeys(context: MachineContext, vm: Vm, cluster: Cluster): Promise<string[]> {
  const certain = [rootDiskOf(vm.config, undefined)?.key ?? "", "efidisk0", "tpmstate0"];
  const spec = specSchema.safeParse(context.spec).data;
  if (!spec || disksGoingWith(vm).every(({ key }) => certain.includes(key))) return certain;
  const [template] = (await findTemplates(context, spec, cluster)).templates;
  return [...certain, ...diskKeysOf(template?.config ?? {})];
}

/**
 * Protects other people's disks. When Proxmox destroys a VM, it deletes each of the VM's volumes whose name contains
 * the VM's VMID, and offers no way to keep one.
 */
import { DriverError } from "../../kit/index.js";
import { type Drive, diskKeysOf, drivesOf, rootDiskOf } from "./api/config.js";
import type { Cluster } from "./api/types.js";
import type { MachineContext } from "./context.js";
import type { Vm } from "./ownership.js";
import { specSchema } from "./spec.js";
import { findTemplates } from "./templates.js";

/** Returns the disks that Proxmox would delete with the VM. */
export function disksGoingWith({ vmid, config }: Vm): Drive[] {
  return drivesOf(config).filter(
    ({ kind, volid }) => (kind === "disk" || kind === "unused") && new RegExp(`[:/]vm-${vmid}-`).test(volid),
  );
}

/** Throws if destroying the VM would delete a disk that was not created for its Machine. */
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

/**
 * Guesses which disks were created for a VM of format version 1, whose marks do not list them: the root, EFI and TPM
 * disks, and those that the class's template has.
 */
async function guessDiskKeys(context: MachineContext, vm: Vm, cluster: Cluster): Promise<string[]> {
  const certain = [rootDiskOf(vm.config, undefined)?.key ?? "", "efidisk0", "tpmstate0"];
  const spec = specSchema.safeParse(context.spec).data;
  if (!spec || disksGoingWith(vm).every(({ key }) => certain.includes(key))) return certain;
  const [template] = (await findTemplates(context, spec, cluster)).templates;
  return [...certain, ...diskKeysOf(template?.config ?? {})];
}

/**
 * Proxmox destroys a VM in three steps: it deletes the disks, replaces the configuration with just a lock, and deletes
 * the configuration. If it fails in between, a half-destroyed VM remains.
 */
import { DriverError } from "../../kit/index.js";
import type { VmAddress } from "./api/types.js";
import type { Survey } from "./find.js";

/**
 * Throws if the VMID belongs to a half-destroyed VM, which still blocks that VMID and its addresses. Call this only
 * after running destroy tasks have ended.
 */
export function refuseHalfDestroyed({ stubs }: Survey, vmid: number | undefined): void {
  const stub = stubs.find((one) => one.vmid === vmid && one.config.lock === "destroyed");
  if (stub) throw new DriverError("FailedPrecondition", describeHalfDestroyed(stub));
}

export function describeHalfDestroyed({ vmid, node }: VmAddress): string {
  const remedy = `run "qm unlock ${vmid}" and "qm destroy ${vmid}" on node ${node}`;
  return `the destruction of VM ${vmid} broke off, which only root can finish: ${remedy}`;
}

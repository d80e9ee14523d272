/** A destroy frees the disks, empties the configuration but for a lock, and only then removes it. It can fail in between. */
import { DriverError } from "../../kit/index.js";
import type { VmAddress } from "./api/types.js";
import type { Survey } from "./find.js";

/** Call it once running destroys have ended. What is left of one that broke off holds its VMID, and so its addresses. */
export function refuseHalfDestroyed({ stubs }: Survey, vmid: number | undefined): void {
  const stub = stubs.find((one) => one.vmid === vmid && one.config.lock === "destroyed");
  if (stub) throw new DriverError("FailedPrecondition", describeHalfDestroyed(stub));
}

export function describeHalfDestroyed({ vmid, node }: VmAddress): string {
  const remedy = `run "qm unlock ${vmid}" and "qm destroy ${vmid}" on node ${node}`;
  return `the destruction of VM ${vmid} broke off, which only root can finish: ${remedy}`;
}

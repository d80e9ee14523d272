import type { Backend } from "../../src/conformance/harness.js";
import { openstackBackend } from "../conformance/openstack-harness.js";
import { equippedProxmoxBackend, proxmoxBackend } from "../conformance/proxmox-harness.js";
import { stackitBackend } from "../conformance/stackit-harness.js";

/**
 * A provider joins with its embedded conformance harness, which must have `simulator`, `mischief`,
 * `otherCluster`, `otherPlace` and `plantStranger`, and must give `usedBy` for each part and `disk` for each disk.
 */
export const backends: Record<string, Backend> = {
  openstack: openstackBackend,
  proxmox: proxmoxBackend,
  "proxmox-equipped": equippedProxmoxBackend,
  stackit: stackitBackend,
};

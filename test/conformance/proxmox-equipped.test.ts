import { equippedProxmoxBackend } from "./proxmox-harness.js";
import { describeConformance } from "./suite.js";

describeConformance(equippedProxmoxBackend);

import { proxmoxBackend } from "./proxmox-harness.js";
import { describeConformance } from "./suite.js";

describeConformance(proxmoxBackend);

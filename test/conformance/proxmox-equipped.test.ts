import { describeConformance } from "../../src/conformance/suite.js";
import { equippedProxmoxBackend } from "./proxmox-harness.js";

describeConformance(equippedProxmoxBackend);

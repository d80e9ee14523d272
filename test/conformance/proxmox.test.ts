import { describeConformance } from "../../src/conformance/suite.js";
import { proxmoxBackend } from "./proxmox-harness.js";

describeConformance(proxmoxBackend);

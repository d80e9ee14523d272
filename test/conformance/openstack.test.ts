import { describeConformance } from "../../src/conformance/suite.js";
import { openstackBackend } from "./openstack-harness.js";

describeConformance(openstackBackend);

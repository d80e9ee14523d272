import { openstackBackend } from "./openstack-harness.js";
import { describeConformance } from "./suite.js";

describeConformance(openstackBackend);

import { describeConformance } from "../conformance/suite.js";
import { vsphereBackend } from "./harness.js";

describeConformance(vsphereBackend);

import { describeConformance } from "../../src/conformance/suite.js";
import { vsphereBackend } from "./harness.js";

describeConformance(vsphereBackend);

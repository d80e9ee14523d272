import { describeConformance } from "../../src/conformance/suite.js";
import { stackitBackend } from "./stackit-harness.js";

describeConformance(stackitBackend);

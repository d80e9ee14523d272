import { stackitBackend } from "./stackit-harness.js";
import { describeConformance } from "./suite.js";

describeConformance(stackitBackend);

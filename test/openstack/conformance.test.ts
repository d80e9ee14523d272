import { vi } from "vitest";
import { describeConformance } from "../../src/conformance/suite.js";
import { labBackend } from "./backend.js";

// Many cases spend most of their time in the driver's own waits, which load no service.
vi.setConfig({ maxConcurrency: 10 });

describeConformance(labBackend);

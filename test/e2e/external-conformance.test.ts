import { beforeAll, inject } from "vitest";
import { describeConformance } from "../../src/conformance/suite.js";
import { externalBackend, openStage } from "../conformance/external-harness.js";

let stage: Awaited<ReturnType<typeof openStage>>;

beforeAll(async () => {
  stage = await openStage(inject("command"));
  return stage.close;
});

describeConformance(externalBackend(() => stage));

import { beforeAll, inject } from "vitest";
import { externalBackend, openStage } from "../conformance/external-harness.js";
import { describeConformance } from "../conformance/suite.js";

let stage: Awaited<ReturnType<typeof openStage>>;

beforeAll(async () => {
  stage = await openStage(inject("command"));
  return stage.close;
});

describeConformance(externalBackend(() => stage));

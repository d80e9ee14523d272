/** Today's driver, on the released driver's requests and with the released example as the service. */
import { beforeAll, inject } from "vitest";
import { externalBackend, openStage } from "../conformance/external-harness.js";
import { describeReleasedState } from "../released/state.js";
import { checkOutReleased, loadReleasedDriver } from "../support/released.js";

const released = checkOutReleased();
let stage: Awaited<ReturnType<typeof openStage>>;

beforeAll(async () => {
  stage = await openStage(inject("command"), released);
  return stage.close;
});

describeReleasedState(
  externalBackend(() => stage),
  loadReleasedDriver(released),
);

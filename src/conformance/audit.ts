import { pino } from "pino";
import { expect } from "vitest";
import { createDriver } from "../driver/driver.js";
import type { Rig } from "./rig.js";
import { type AuditInput, type LabelledSurvey, surveyOf } from "./survey.js";

/** Audits as the command does, on a driver that knows nothing. It fails if that writes. */
export async function auditOn(rig: Rig, input: Partial<AuditInput> = {}): Promise<LabelledSurvey> {
  const { provider, clock, harness } = rig;
  const env = harness.machineClass.env ?? {};
  const driver = createDriver({ providers: [provider], clock, env, log: pino({ level: "silent" }) });
  const requests = rig.record();
  const whole = { classes: [harness.machineClass], now: clock.now(), ...input };
  const survey = await surveyOf(driver, whole).finally(() => driver.close());
  expect(requests("read")).not.toEqual([]);
  expect(requests("write")).toEqual([]);
  return survey;
}

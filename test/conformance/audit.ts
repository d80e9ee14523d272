import { pino } from "pino";
import { expect } from "vitest";
import { createDriver } from "../../src/driver/driver.js";
import { type AuditInput, surveyOf } from "../support/audit.js";
import type { Rig } from "./rig.js";

/** Audits as the command does, on a driver that knows nothing. It fails if that writes. */
export async function auditOn(rig: Rig, input: Partial<AuditInput> = {}) {
  const { backend, clock, harness } = rig;
  const env = harness.machineClass.env ?? {};
  const driver = createDriver({ providers: [backend.provider], clock, env, log: pino({ level: "silent" }) });
  const requests = rig.record();
  const whole = { classes: [harness.machineClass], now: clock.now(), ...input };
  const survey = await surveyOf(driver, whole).finally(() => driver.close());
  expect(requests("read")).not.toEqual([]);
  expect(requests("write")).toEqual([]);
  return survey;
}

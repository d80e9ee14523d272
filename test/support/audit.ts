/** `audit` without its files and its output. */
import { takeSurvey } from "../../src/cli/audit/survey.js";
import type { MachineObject } from "../../src/cli/manifests/machines.js";
import type { Driver } from "../../src/driver/driver.js";
import { requestFor, type TestClass } from "./requests.js";

export interface AuditInput {
  classes: TestClass[];
  /** Running, and of the first class, unless they say otherwise. Without this field, the files hold none. */
  machines?: Partial<MachineObject>[];
  /** Default: later than all that the cloud has. */
  takenAt?: number;
  now: number;
}

export async function surveyOf(driver: Driver, { classes, machines, takenAt = Infinity, now }: AuditInput) {
  const requests = classes.map((one) => requestFor(one));
  const { name: className, namespace } = requests[0].machineClass;
  const defaults = { namespace, className, providerID: "", phase: "Running", deleting: false };
  const all = (machines ?? []).map((one) => ({ ...defaults, ...one }));
  const input = { classes: requests, machines: all, zeroMachines: machines !== undefined, takenAt, now };
  const survey = await takeSurvey(driver, input);
  /** Such as "m volume: swept", sorted. */
  const verdicts = survey.parts.map(({ machine, kind, verdict }) => `${machine} ${kind}: ${verdict}`).sort();
  return { ...survey, verdicts };
}

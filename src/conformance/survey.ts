/** Runs the logic of `mcm-driver audit` on classes in memory, without files or printed output. */
import { type Survey, takeSurvey } from "../cli/audit/survey.js";
import type { LoadedRequest } from "../cli/manifests/load.js";
import type { MachineObject } from "../cli/manifests/machines.js";
import type { Driver } from "../driver/driver.js";
import type { TestClass } from "./harness.js";
import { requestFor } from "./requests.js";

export interface AuditInput {
  classes: TestClass[];
  /** Running, and of the first class, unless they say otherwise. Without this field, the files hold none. */
  machines?: Partial<MachineObject>[];
  /** Default: later than all that the cloud has. */
  takenAt?: number;
  now: number;
}

export interface LabelledSurvey extends Survey {
  /** Such as "worker-1 volume: swept", sorted. */
  verdicts: string[];
}

export async function surveyOf(
  driver: Driver,
  { classes, machines, takenAt = Infinity, now }: AuditInput,
): Promise<LabelledSurvey> {
  const requests = classes.map((one) => requestFor(one) as LoadedRequest);
  const { name: className, namespace } = requests[0]?.machineClass ?? { name: "", namespace: "" };
  const defaults = {
    name: "",
    namespace,
    className,
    providerID: "",
    phase: "Running",
    deleting: false,
    preservedUntil: undefined,
  };
  const all = (machines ?? []).map((one) => ({ ...defaults, ...one }));
  const input = { classes: requests, machines: all, zeroMachines: machines !== undefined, takenAt, now };
  const survey = await takeSurvey(driver, input);
  const verdicts = survey.parts.map(({ machine, kind, verdict }) => `${machine} ${kind}: ${verdict}`).sort();
  return { ...survey, verdicts };
}

import { objectKey } from "../../support/object-key.js";
import { withOwnDriver } from "../calls/session.js";
import { formatFaults, type LoadedClass, loadClassesAndMachines } from "../manifests/load.js";
import { type MachineObject, machinesIn, readMachines, writtenAt } from "../manifests/machines.js";
import { isLive } from "../manifests/objects.js";
import type { ClassOptions } from "../options.js";
import { printWarning } from "../output/print.js";
import { printObjects } from "./json.js";
import { type Survey, takeSurvey } from "./survey.js";
import { printText } from "./text.js";
import { countFindings } from "./totals.js";

export interface AuditOptions extends ClassOptions {
  zeroMachines?: boolean;
}

export async function auditClasses(options: AuditOptions): Promise<void> {
  const { classes, machines: objects } = await loadClassesAndMachines(options);
  const machines = readMachines(objects);
  const takenAt = writtenAt(options.filename, objects);
  const { zeroMachines = false } = options;
  const usable = classes.filter(({ faults }) => faults.length === 0).map(({ request }) => request);

  await withOwnDriver(options, async ({ driver, signal, progress }) => {
    const now = Date.now();
    progress.update("audit", "reading the cloud");
    const survey = await takeSurvey(driver, { classes: usable, machines, takenAt, zeroMachines, now }, signal);
    progress.finish("audit");
    survey.failures.unshift(...classes.flatMap(failureOf));
    survey.warnings.push(...classes.flatMap((one) => doubtAbout(one, machines, zeroMachines)));

    if (options.output === "json") printObjects(survey);
    else printText(survey, now);
    for (const warning of survey.warnings) printWarning(warning);
    if (countFindings(survey) > 0 || survey.failures.length > 0) process.exitCode = 1;
  });
}

function failureOf({ request, faults }: LoadedClass): Survey["failures"] {
  if (faults.length === 0) return [];
  return [{ name: objectKey(request.machineClass), code: "InvalidArgument", message: formatFaults(faults).join("; ") }];
}

/** With only some of the Machines, the servers of the others would pass for orphans. */
function doubtAbout({ object, request }: LoadedClass, all: readonly MachineObject[], zeroMachines: boolean): string[] {
  const { name, namespace } = request.machineClass;
  const machines = machinesIn(namespace, all);
  const isJudged = machines.length > 0 || zeroMachines;
  if (!isJudged || !isLive(object) || machines.some(({ className }) => className === name)) return [];
  return [
    `class ${objectKey(request.machineClass)} has MCM's finalizer, which is a sign of Machines, and the files hold none of it: ` +
      "the verdicts hold only if they have every Machine of the namespace",
  ];
}

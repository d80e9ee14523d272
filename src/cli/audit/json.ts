import { printJson } from "../output/print.js";
import { formatCommand } from "../output/shell.js";
import type { Survey } from "./survey.js";
import { countFindings, sizeOf, totalsOf } from "./totals.js";

export function printObjects(survey: Survey): void {
  for (const part of survey.parts) {
    const { classes, kind, id, name, machine, state, createdAt, verdict, finding, reason, inspect = [], remove } = part;
    printJson({
      type: "part",
      ...{ classes, kind, id, name, machine, state },
      createdAt: createdAt && new Date(createdAt),
      ...sizeOf([part]),
      ...{ verdict, finding, reason },
      inspect: inspect.map(formatCommand),
      delete: remove && formatCommand(remove),
    });
  }
  for (const { machine, ...judgement } of survey.lost) {
    const { name, providerID, phase } = machine;
    printJson({ type: "machine", name, providerID, phase, ...judgement, finding: true });
  }
  for (const failure of survey.failures) printJson({ type: "failure", ...failure });
  printJson({
    type: "totals",
    findings: countFindings(survey),
    failures: survey.failures.length,
    verdicts: Object.fromEntries(totalsOf(survey)),
    warnings: survey.warnings,
  });
}

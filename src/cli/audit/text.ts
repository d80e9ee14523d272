/** Prints an audit for a terminal: the cloud resources, then those that need attention, then the totals. */
import { DAY } from "../../support/clock.js";
import { formatDuration } from "../../support/duration.js";
import { type Group, groupBy } from "../../support/group.js";
import { counted } from "../../support/plural.js";
import { abridge } from "../manifests/objects.js";
import { paint, print, printable, printError } from "../output/print.js";
import { formatCommand } from "../output/shell.js";
import { formatTable } from "../output/table.js";
import type { LostMachine, Survey, SurveyedPart } from "./survey.js";
import { countFindings, sizeOf, totalsOf } from "./totals.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;

export function printText(survey: Survey, now: number): void {
  const parts = survey.parts.toSorted((a, b) => byName(a.machine, b.machine));
  const explained = parts.filter(({ finding, verdict }) => finding || verdict === "unknown");
  const byClasses = groupBy(parts, ({ classes }) => classes.join());
  const byAdvice = groupBy(explained, (part) => `${part.verdict} ${part.reason} ${commandsOf(part)}`);
  const sections = [
    ...[...byClasses.values()].map((group) => inventory(group, now)),
    ...[...byAdvice.values()].map(explanation),
    ...survey.lost.map(lostMachine),
    ...(parts.length > 0 ? [totals(survey)] : []),
    conclusion(survey),
  ];
  print(sections.join("\n\n"));
  for (const { name, code, message } of survey.failures) printError(`${name}: ${code}: ${message}`);
}

function inventory(parts: Group<SurveyedPart>, now: number): string {
  const [{ classes }] = parts;
  const rows = parts.map((part) =>
    [part.kind, part.id, part.name || part.machine, size(part), age(part, now), part.state, part.verdict].map(
      (cell) => cell || "-",
    ),
  );
  const title = printable(`${classes.length > 1 ? "Classes" : "Class"} ${abridge(classes)}`);
  return `${paint("bold", title)}\n${formatTable(["KIND", "ID", "NAME", "SIZE", "AGE", "STATE", "VERDICT"], rows)}`;
}

function explanation(parts: Group<SurveyedPart>): string {
  const [first] = parts;
  const { kind, id, machine, verdict, finding, reason, remove } = first;
  const subject =
    parts.length > 1
      ? `${parts.length} parts of ${abridge([...new Set(parts.map((one) => one.machine))])}`
      : `${kind} ${id} of ${machine}`;
  const mayHoldData = remove && first.uses.some(({ resource }) => resource === "storage");
  const lines = [
    `${reason}.`,
    ...(mayHoldData ? ["It may hold somebody's data: find out what it is, and when it was last used."] : []),
    ...commandsOf(first),
  ];
  return block(paint(finding ? "red" : "yellow", verdict), subject, lines);
}

function commandsOf({ inspect = [], remove }: SurveyedPart): string[] {
  return [
    ...inspect.map((words) => `look first: ${formatCommand(words)}`),
    ...(remove ? [`to delete:  ${formatCommand(remove)}`] : []),
  ];
}

function lostMachine({ machine: { name, phase, providerID }, verdict, reason }: LostMachine): string {
  return block(paint("red", verdict), `Machine ${name}${phase && `, ${phase}`}`, [
    `it has ${providerID}, and ${reason}.`,
  ]);
}

function block(label: string, subject: string, lines: string[]): string {
  return [`${label}: ${printable(subject)}`, ...lines.map((line) => `  ${printable(line)}`)].join("\n");
}

function totals(survey: Survey): string {
  const rows = totalsOf(survey)
    .filter(([, { parts }]) => parts > 0)
    .map(([verdict, { parts, volumes, gib, addresses }]) => [verdict, parts, volumes, gib, addresses]);
  return formatTable(["TOTAL", "PARTS", "VOLUMES", "GiB", "ADDRESSES"], rows);
}

function conclusion(survey: Survey): string {
  const count = countFindings(survey);
  const findings = count > 0 ? counted(count, "finding") : "No findings";
  if (survey.failures.length > 0) return `${findings} so far: not every class could be audited.`;
  const isWhole = survey.warnings.length === 0 && survey.parts.every(({ verdict }) => verdict !== "unknown");
  return isWhole ? `${findings}.` : `${findings}, but not all is known.`;
}

function size(part: SurveyedPart): string {
  const { gib, addresses } = sizeOf([part]);
  if (addresses > 0) return `${addresses} address${addresses > 1 ? "es" : ""}`;
  return gib > 0 ? `${gib} GiB` : "";
}

/** The resource's age in its largest unit only, such as "3d" or "5h". */
function age({ createdAt }: SurveyedPart, now: number): string {
  if (!createdAt) return "";
  const ms = Math.max(now - createdAt, 1000);
  return ms >= 2 * DAY ? `${Math.floor(ms / DAY)}d` : formatDuration(ms).replace(/(?<=[hm]).*/, "");
}

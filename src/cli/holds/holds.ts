/** The command `holds`: shows the driver's metrics for each class as a table. */
import { HOLD_SERIES, RESOURCE_SERIES } from "../../driver/series-names.js";
import { describeCounts } from "../../kit/parts.js";
import { SECOND } from "../../support/clock.js";
import { formatDuration } from "../../support/duration.js";
import { groupBy } from "../../support/group.js";
import { sum } from "../../support/sum.js";
import { formatGiB, GIB } from "../../support/units.js";
import { print, printJson, printNote } from "../output/print.js";
import { formatTable } from "../output/table.js";
import { UsageError } from "../usage.js";
import { readSamples, type Sample } from "./page.js";

export interface HoldsOptions {
  metrics?: string;
  all?: boolean;
  output: "text" | "json";
}

/** Counts by the kind of cloud resource. */
type Counts = Record<string, number>;

/** One class's row in the table. It is also the JSON output, so its field names are a released interface. */
interface Row extends Record<keyof typeof RESOURCE_SERIES, Counts> {
  name: string;
  namespace: string;
  provider: string;
  held: boolean;
  waiting: number;
  since: Date | undefined;
  nextAttempt: Date | undefined;
  outOf: string[];
  kept: Counts;
  keptGiB: number;
}

const HEADER = ["CLASS", "WAITING", "OUT OF", "HELD FOR", "NEXT ATTEMPT", "KEPT", "GIB"];
const COUNTERS = Object.keys(RESOURCE_SERIES) as (keyof typeof RESOURCE_SERIES)[];

export async function showHolds({ metrics, all, output }: HoldsOptions): Promise<void> {
  const known = rowsOf(await readSamples(metrics));
  const rows = known.filter(({ held }) => held || all);
  if (output === "json") for (const row of rows) printJson(row);
  else if (rows.length > 0) printTable(rows);
  if (known.length === 0) printNote("This driver has had no call for any class. Of several replicas, ask the leader.");
  else if (rows.length === 0 && output === "text") printNote("No class is on hold.");
}

function rowsOf(samples: Sample[]): Row[] {
  if (samples.some(({ name, labels }) => name === HOLD_SERIES.onHold && labels.class === undefined)) {
    throw new UsageError("these metrics name no class, so they are from an older driver");
  }
  const ofClasses = samples.filter(({ labels }) => labels.class !== undefined);
  const byClass = groupBy(ofClasses, ({ labels }) => `${labels.class_namespace}/${labels.class}`);
  return [...byClass].sort(([a], [b]) => a.localeCompare(b)).map(([, own]) => rowOf(own));
}

function rowOf(samples: Sample[]): Row {
  const { class: name = "", class_namespace: namespace = "", provider = "" } = samples[0]?.labels ?? {};
  const numberOf = (series: string): number | undefined => samples.find((one) => one.name === series)?.value;
  const countsOf = (series: string): Counts =>
    Object.fromEntries(
      samples.filter((one) => one.name === series).map(({ labels, value }) => [labels.resource, value]),
    );
  const timeOf = (series: string): Date | undefined => {
    const seconds = numberOf(series);
    return seconds === undefined ? undefined : new Date(seconds * SECOND);
  };
  return {
    name,
    namespace,
    provider,
    held: numberOf(HOLD_SERIES.onHold) === 1,
    waiting: numberOf(HOLD_SERIES.waiting) ?? 0,
    since: timeOf(HOLD_SERIES.start),
    nextAttempt: timeOf(HOLD_SERIES.nextAttempt),
    outOf: Object.keys(countsOf(HOLD_SERIES.shortage)),
    kept: countsOf(HOLD_SERIES.keptParts),
    keptGiB: (numberOf(HOLD_SERIES.keptBytes) ?? 0) / GIB,
    made: countsOf(RESOURCE_SERIES.made),
    reused: countsOf(RESOURCE_SERIES.reused),
    released: countsOf(RESOURCE_SERIES.released),
    swept: countsOf(RESOURCE_SERIES.swept),
  };
}

function printTable(rows: Row[]): void {
  const now = Date.now();
  const oneNamespace = new Set(rows.map(({ namespace }) => namespace)).size === 1;
  const cells = rows.map((row) => [
    oneNamespace ? row.name : `${row.namespace}/${row.name}`,
    row.waiting,
    row.outOf.join(", ") || (row.held ? "unknown" : "-"),
    row.since ? formatDuration(Math.max(now - row.since.getTime(), SECOND)) : "-",
    row.nextAttempt ? dueIn(row.nextAttempt.getTime() - now) : "-",
    describeCounts(Object.entries(row.kept)) || "-",
    formatGiB(row.keptGiB),
    ...COUNTERS.map((counter) => sum(Object.values(row[counter]))),
  ]);
  print(formatTable([...HEADER, ...COUNTERS.map((counter) => counter.toUpperCase())], cells));
}

function dueIn(ms: number): string {
  return ms < SECOND ? "due" : `in ${formatDuration(ms)}`;
}

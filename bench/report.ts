/** The results as Markdown tables, each figure beside its target. */
import {
  type ByContestant,
  CONTESTANTS,
  type Contestant,
  type Cost,
  type ListCost,
  type Results,
  type Round,
  type Shortage,
  type Shortages,
  type Wave,
} from "./results.js";
import { tenths } from "./usage.js";

/**
 * A limit for this driver's figure, which may depend on that of Gardener's sidecar (upstream; NaN without `--peer`).
 */
type Target = [words: string, limit: (upstream: number) => number];

const share = (factor: number): Target => [`at most ${factor} × upstream`, (upstream) => factor * upstream];
const atMost = (limit: number): Target => [`at most ${limit}`, () => limit];

const HEADS = { upstream: "Upstream", ours: "Ours", "ours, with-server": "Ours, `with-server`" };

type Row<T> = [label: string, pick: (round: T) => number, target?: Target];

const WAVE_ROWS: Row<Round>[] = [
  ["One create: seconds to the provider ID", ({ one }) => one.seconds, share(0.4)],
  ["One create: requests", ({ one }) => one.requests, share(1)],
  ["One create: logins", ({ one }) => one.logins, atMost(0)],
  [
    "20 creates: seconds to the last provider ID",
    ({ twenty }) => twenty.seconds,
    ["below upstream", (its) => its - 0.1],
  ],
  ["20 creates: requests", ({ twenty }) => twenty.requests, share(0.3)],
  ["20 creates: logins", ({ twenty }) => twenty.logins, atMost(1)],
];

const MEMORY_ROWS: Row<Round>[] = [
  ["Controller, idle: resident MiB", ({ idle }) => idle.controller],
  ["Controller, idle: private MiB", ({ idlePrivate }) => idlePrivate.controller],
  ["Controller, after the creates: private MiB", ({ usedPrivate }) => usedPrivate.controller],
  ["Controller, peak: resident MiB", ({ peak }) => peak.controller],
  ["Driver, idle: resident MiB", ({ idle }) => idle.driver || Number.NaN, atMost(70)],
  ["Driver, idle: private MiB", ({ idlePrivate }) => idlePrivate.driver || Number.NaN, atMost(18.1)],
  ["Driver, after the creates: private MiB", ({ usedPrivate }) => usedPrivate.driver || Number.NaN],
  ["Driver, peak: resident MiB", ({ peak }) => peak.driver || Number.NaN, atMost(130)],
];

const DELETE_ROWS: Row<Wave>[] = [
  ["20 deletes: requests", ({ requests }) => requests, share(0.5)],
  ["20 deletes: logins", ({ logins }) => logins],
  ["20 deletes: seconds until the last Machine is gone", ({ seconds }) => seconds],
];

const COST_ROWS: [string, keyof Cost][] = [
  ["Requests", "requests"],
  ["CPU time of the driver: ms", "cpuMs"],
  ["Bytes read", "bytesRead"],
];

export function formatReport({ waves, deletes, shortage, shortTimeout, scale, lists, cycles }: Results): string {
  const tables = [
    waves && roundsTable(WAVE_ROWS, waves.rounds),
    waves && roundsTable(MEMORY_ROWS, waves.rounds),
    deletes && roundsTable(DELETE_ROWS, deletes.rounds),
    shortage && shortageTable(shortage),
    shortTimeout && shortageTable(shortTimeout),
    scale && scaleTables(scale),
    lists && listTables(lists),
    cycles && series("Cycles", "Driver: MiB", cycles.residentAfter),
  ];
  return tables.filter(Boolean).join("\n\n");
}

function roundsTable<T>(layout: Row<T>[], rounds: ByContestant<T[]>): string {
  const rows = layout.map(([label, pick, target]) => {
    const [upstream = [], ours = []] = [rounds.upstream, rounds.ours].map((all) =>
      all?.map(pick).sort((a, b) => a - b),
    );
    return [label, spread(upstream), spread(ours), target ? verdict(target, median(ours), median(upstream)) : ""];
  });
  return table(["Median (range)", "Upstream", "Ours", "Target"], rows);
}

/** The counts are those of the longest shortage. */
function shortageTable({ runs, periodSeconds, timeoutSeconds, returnsAt }: Shortages): string {
  const names = CONTESTANTS.filter((name) => name in runs);
  const row = (label: string, pick: (run: Shortage) => number, target?: Target, index = 0): string[] => {
    const of = (name: Contestant["name"]): number => (runs[name]?.[index] ? pick(runs[name][index]) : Number.NaN);
    return [label, ...names.map(of).map(figure), target ? verdict(target, of("ours"), of("upstream")) : ""];
  };
  return table(
    [`Period ${periodSeconds / 60}m, timeout ${timeoutSeconds / 60}m`, ...names.map((name) => HEADS[name]), "Target"],
    [
      row("Volumes created, until all run", (run) => run.volumesAt.length, atMost(10)),
      row("Volumes deleted", (run) => run.volumesDeleted, atMost(0)),
      row("Machines replaced", (run) => run.machinesReplaced, atMost(0)),
      row("Failed server creates", (run) => run.attempts),
      row("Requests after the first failures", (run) => run.requestsAfterFirstWave, share(0.1)),
      ...returnsAt.map((seconds, index) =>
        row(
          `Seconds to recover, after ${seconds} s without capacity`,
          (run) => run.recoverySeconds,
          atMost(150),
          index,
        ),
      ),
    ],
  );
}

function scaleTables({ costAt, bytesReadWithForeign }: NonNullable<Results["scale"]>): string {
  const costs = COST_ROWS.map(([label, key]) => {
    const [few = Number.NaN, many = Number.NaN] = [costAt[100]?.[key], costAt[1000]?.[key]];
    return [label, figure(few), figure(many), `${(many / few).toFixed(2)}, ${verdict(atMost(1.2), many / few)}`];
  });
  return [
    table(["Per machine", "100 machines", "1,000 machines", "Ratio"], costs),
    series("Foreign servers, ports and volumes", "Bytes that a create reads", bytesReadWithForeign),
  ].join("\n\n");
}

function listTables({ beside, proxmoxConfigReads }: NonNullable<Results["lists"]>): string {
  const costs = Object.values(beside);
  const row = (label: string, pick: (cost: ListCost) => number, judged = ""): string[] => [
    label,
    ...costs.map(pick).map(figure),
    judged,
  ];
  const ratio = (value: number, of: string): string => `${value.toFixed(2)} × ${of}, ${verdict(atMost(1.2), value)}`;
  const peaks = costs.map(({ peakMiB }) => peakMiB);
  return [
    table(
      ["Others' servers", ...Object.keys(beside).map(Number).map(figure), "Target"],
      [
        row("One class: MB read", (cost) => cost.bytesOfOne / 1e6),
        row(
          "10 classes: MB read",
          (cost) => cost.bytesOfAll / 1e6,
          ratio(Math.max(...costs.map((cost) => cost.bytesOfAll / cost.bytesOfOne)), "one class"),
        ),
        row("10 classes: CPU seconds of the driver", (cost) => cost.cpuMs / 1000),
        row(
          "Driver, peak: resident MiB",
          (cost) => cost.peakMiB,
          ratio(Math.max(...peaks) / Math.min(...peaks), "the smaller"),
        ),
      ],
    ),
    table(
      ["1,000 own Proxmox VMs", "10 classes", "Target"],
      [["Reads of a VM's configuration", figure(proxmoxConfigReads), verdict(atMost(1100), proxmoxConfigReads)]],
    ),
  ].join("\n\n");
}

function series(title: string, label: string, values: Record<number, number>): string {
  return table(
    [title, ...Object.keys(values).map(Number).map(figure)],
    [[label, ...Object.values(values).map(figure)]],
  );
}

function verdict([words, limit]: Target, ours = Number.NaN, upstream = Number.NaN): string {
  if (Number.isNaN(ours + limit(upstream))) return words;
  return `${words}: ${ours <= limit(upstream) ? "met" : "**missed**"}`;
}

function median(sorted: number[]): number {
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

function spread(sorted: number[]): string {
  const [least, most] = [figure(sorted[0]), figure(sorted.at(-1))];
  return least === most ? least : `${figure(median(sorted))} (${least}–${most})`;
}

function figure(value = Number.NaN): string {
  return Number.isNaN(value) ? "" : tenths(value).toLocaleString("en-US");
}

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

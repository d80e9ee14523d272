/** `npm run bench`. docs/performance.md describes the method. */
import { readFile, writeFile } from "node:fs/promises";
import { cpus, totalmem } from "node:os";
import { dirname, join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { run } from "../test/e2e/support/processes.js";
import { inRounds } from "./arena.js";
import { drawChart } from "./chart.js";
import { measureDeletes } from "./deletes.js";
import { measureLists } from "./lists.js";
import { formatReport } from "./report.js";
import { CONTESTANTS, type Conditions, type Contestant, type Results } from "./results.js";
import { measureCycles, measureScale } from "./scale.js";
import { measureShortages, SHORTAGES } from "./shortage.js";
import { measureWaves } from "./waves.js";

const SCENARIOS = ["waves", "deletes", "shortage", "shortTimeout", "scale", "lists", "cycles"] as const;

interface Options {
  peer?: string;
  only: (typeof SCENARIOS)[number][];
  sidecar?: Contestant["name"][];
  rounds: number;
  out: string;
  report?: boolean;
}

const { peer, only, sidecar, rounds, out, report } = new Command("npm run bench --")
  .option("--peer <path>", "a binary of machine-controller-manager-provider-openstack, v0.27 or later")
  .addOption(
    new Option("--only <scenario...>", "run only these; the others keep their results")
      .choices(SCENARIOS)
      .default(SCENARIOS),
  )
  .addOption(
    new Option("--sidecar <name...>", "run only these in a shortage; the others keep their results").choices(
      CONTESTANTS,
    ),
  )
  .option("--rounds <count>", "how often to repeat the batches of creates and deletes", positive, 3)
  .option("--out <file>", "the file for the results; the chart is written beside it", "docs/performance/results.json")
  .option("--report", "measure nothing: print and draw the results that are there")
  .parse()
  .opts<Options>();

const ours: Contestant = { name: "ours" };
const withServer: Contestant = { name: "ours, with-server", tags: { "mcm-driver.root-disk": "with-server" } };
const contestants: Contestant[] = peer ? [{ name: "upstream", binary: resolve(peer) }, ours] : [ours];
const results: Results = JSON.parse(await readFile(out, "utf8").catch(() => "{}"));

for (const scenario of report ? [] : only) {
  const conditions = await describeConditions();
  if (scenario === "waves") results.waves = { conditions, rounds: await inRounds(contestants, rounds, measureWaves) };
  if (scenario === "deletes")
    results.deletes = { conditions, rounds: await inRounds(contestants, rounds, measureDeletes) };
  if (scenario === "shortage" || scenario === "shortTimeout") {
    const all = scenario === "shortage" ? [...contestants, withServer] : contestants;
    const setting = SHORTAGES[scenario];
    const runs = await measureShortages(
      all.filter(({ name }) => sidecar?.includes(name) ?? true),
      setting,
    );
    results[scenario] = { conditions, ...setting, runs: { ...(sidecar && results[scenario]?.runs), ...runs } };
  }
  if (scenario === "scale") results.scale = { conditions, ...(await measureScale()) };
  if (scenario === "lists") results.lists = { conditions, ...(await measureLists()) };
  if (scenario === "cycles") results.cycles = { conditions, ...(await measureCycles()) };
  await writeFile(out, `${JSON.stringify(results, null, 2)}\n`);
}
if (results.shortage) await writeFile(join(dirname(out), "shortage.svg"), drawChart(results.shortage));
console.log(formatReport(results));

function positive(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

async function describeConditions(): Promise<Conditions> {
  const modules = peer ? await run("go", ["version", "-m", resolve(peer)]) : "";
  return {
    date: new Date().toISOString().slice(0, 10),
    hardware: `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`,
    node: process.version,
    peerLinksMCM: /gardener\/machine-controller-manager\s+(\S+)/.exec(modules)?.[1],
  };
}

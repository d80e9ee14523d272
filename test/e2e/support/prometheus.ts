import { spawnSync } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import type { KubeObject } from "./kube.js";
import { freePort, start, waitFor } from "./processes.js";

export interface Scrape {
  /** An endpoint of a PodMonitor or ServiceMonitor. Its relabelings are applied. */
  endpoint: KubeObject;
  url: string;
  /** Those that prometheus-operator would give the target. */
  labels: Record<string, string>;
}

export interface Prometheus {
  /** The `data` of an answer of the HTTP API. */
  ask(path: string, parameters?: Record<string, string>): Promise<KubeObject>;
  query(query: string, time?: number): Promise<{ metric: Record<string, string>; value: [number, string] }[]>;
  close(): Promise<void>;
}

/** A real Prometheus, set up from a PrometheusRule's spec and monitors' endpoints. It scrapes twice a second. */
export async function startPrometheus(scrapes: Scrape[], rules: KubeObject): Promise<Prometheus> {
  const folder = await mkdtemp(join(tmpdir(), "mcm-driver-prometheus-"));
  const configuration = {
    global: { scrape_interval: "500ms", evaluation_interval: "500ms" },
    rule_files: ["rules.yaml"],
    scrape_configs: scrapes.map(({ endpoint, url, labels }, index) => ({
      job_name: `scrape-${index}`,
      static_configs: [{ targets: [new URL(url).host], labels }],
      relabel_configs: endpoint.relabelings?.map(inSnakeCase),
      metric_relabel_configs: endpoint.metricRelabelings?.map(inSnakeCase),
    })),
  };
  await writeFile(join(folder, "prometheus.yaml"), stringify(configuration));
  await writeFile(join(folder, "rules.yaml"), stringify(rules));
  const address = `127.0.0.1:${await freePort()}`;
  const running = start("prometheus", [
    `--config.file=${folder}/prometheus.yaml`,
    `--storage.tsdb.path=${folder}/data`,
    `--web.listen-address=${address}`,
    // So that a query can ask what holds an hour on, if nothing changes.
    "--query.lookback-delta=2h",
  ]);
  await waitFor("Prometheus to be ready", async () => {
    if (running.hasExited()) throw new Error(`Prometheus ended with ${await running.exited}:\n${running.log()}`);
    return (await fetch(`http://${address}/-/ready`).catch(() => undefined))?.ok;
  });

  async function ask(path: string, parameters: Record<string, string> = {}): Promise<KubeObject> {
    const response = await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`);
    const { data, error } = (await response.json()) as KubeObject;
    if (error) throw new Error(`${JSON.stringify(parameters)}: ${error}`);
    return data;
  }

  return {
    ask,
    query: async (query, time = Date.now()) => (await ask("query", { query, time: `${time / 1000}` })).result,
    async close(): Promise<void> {
      await running.stop("SIGKILL");
      await rm(folder, { recursive: true, force: true });
    },
  };
}

/** What `promtool check metrics` objects to in a page of metrics. */
export function lintMetrics(page: string): string {
  const { error, stderr } = spawnSync("promtool", ["check", "metrics"], { input: page, encoding: "utf8" });
  if (error) throw error;
  return stderr;
}

function inSnakeCase(relabeling: KubeObject): KubeObject {
  const rename = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(relabeling).map(([key, value]) => [rename(key), value]));
}

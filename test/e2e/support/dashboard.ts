/** Sends a Grafana dashboard's queries to Prometheus, as Grafana's data source does. */
import type { KubeObject } from "./kube.js";
import type { Prometheus } from "./prometheus.js";

/** The values that each query gave, by its variable's name or by its panel's title and its `refId`. */
export async function runDashboard(
  { templating, panels }: KubeObject,
  prometheus: Prometheus,
  chosen: Record<string, string> = {},
): Promise<Record<string, (string | number)[]>> {
  const answers: Record<string, (string | number)[]> = {};
  const variables: Record<string, string | undefined> = { __rate_interval: "5m" };
  const fill = (query: string): string =>
    query.replace(/\$(\w+)/g, (whole, name) => variables[name] ?? fail(`${whole} has no value in ${query}`));

  for (const { name, type, query, allValue } of templating.list) {
    if (type === "datasource") continue;
    const [, series = "", label] = /^label_values\((.+), (\w+)\)$/.exec(query) ?? fail(`cannot run ${query}`);
    const values = (await prometheus.ask(`label/${label}/values`, { "match[]": fill(series) })) as string[];
    answers[`$${name}`] = values;
    variables[name] = chosen[name] ?? allValue ?? values[0] ?? "";
  }

  for (const { title, targets } of panels) {
    for (const { refId, expr, legendFormat = "" } of targets) {
      const labels = [...legendFormat.matchAll(/{{(\w+)}}/g)].map(([, label]) => label);
      const result = await prometheus.query(fill(expr));
      const unnamed = result.find(({ metric }) => labels.some((label) => !metric[label]));
      if (unnamed) fail(`${title}: ${JSON.stringify(unnamed.metric)} lacks a label of ${legendFormat}`);
      answers[`${title} ${refId}`] = result.map(({ value }) => Number(value[1])).filter(Number.isFinite);
    }
  }
  return answers;
}

function fail(message: string): never {
  throw new Error(message);
}

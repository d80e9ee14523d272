/** The alerts and the dashboard, on a real Prometheus that scrapes the real sidecar. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { MINUTE, SECOND } from "../../src/support/clock.js";
import { GIB } from "../../src/support/units.js";
import { classFor, marksOf, plantMachine, plantVolume } from "../conformance/openstack-machines.js";
import { OpenStackApi } from "../lab/openstack-api.js";
import { renderChart } from "./support/cluster.js";
import { runDashboard } from "./support/dashboard.js";
import type { KubeObject } from "./support/kube.js";
import { metric } from "./support/metrics.js";
import { ROOT, run } from "./support/processes.js";
import { lintMetrics, type Prometheus, startPrometheus } from "./support/prometheus.js";
import { openSimulatedSite, type SimulatedSite } from "./support/simulated.js";
import type { Controller } from "./support/site.js";

const read = (path: string): Promise<string> => readFile(join(ROOT, path), "utf8");
const RULES = parse(await read("charts/mcm-driver/monitoring/alerts.yaml"));
const DASHBOARD = JSON.parse(await read("charts/mcm-driver/monitoring/dashboard.json"));
const ALERTS: KubeObject[] = RULES.groups.flatMap(({ rules }: KubeObject) => rules);

const ALL_ON = { podMonitor: { enabled: true }, prometheusRule: { enabled: true }, dashboard: { enabled: true } };
const PATIENCE = { timeout: 60 * SECOND, interval: 500 };

/** What Gardener v1.150 keeps of the series that the driver fills. The last name is misspelt there. */
const GARDENERS_ENDPOINT = {
  metricRelabelings: [
    {
      action: "keep",
      sourceLabels: ["__name__"],
      regex:
        "mcm_cloud_api_(requests_(failed_)?total|(api|driver)_request_duration_seconds_(bucket|sum|count)|driver_request_failed_total)",
    },
  ],
};

/** By kind. */
async function render(namespace: string, values: KubeObject): Promise<KubeObject> {
  return Object.fromEntries((await renderChart(namespace, values)).map((object) => [object.kind, object]));
}

/** Before the sidecar starts, or it would delete the orphan half made. */
async function plantLeaks({ site, cloud }: SimulatedSite): Promise<void> {
  const api = new OpenStackApi(cloud.env);
  const marks = marksOf(site.namespace);
  await plantVolume(api, cloud.env, "leaked-by-upstream", marks);
  await plantMachine(api, cloud.env, { name: "orphan", marks, port: "nova's", root: "own volume" });
  cloud.fail("volume-delete", "on");
}

/** Brings about all that has a series. In the end two classes are held, and one of them keeps a volume. */
async function haveABadDay({ site, cloud, applyClass }: SimulatedSite, sidecar: Controller): Promise<void> {
  const until = (name: string, ...labels: string[]) => site.waitFor(name, () => metric(sidecar, name, ...labels));
  const createUntil = async (name: string, phase: string) => site.waitForPhase(await site.createMachine(name), phase);
  const hostless = { flavorName: cloud.env.unschedulableFlavor.name };

  await applyClass("large", hostless, { "mcm-driver.fallback-flavors": cloud.env.flavor.name });
  await Promise.all([applyClass("hostless-1", hostless), applyClass("hostless-2", hostless)]);
  await Promise.all([
    createUntil("large", "Running"),
    createUntil("hostless-1", "CrashLoopBackOff"),
    createUntil("hostless-2", "CrashLoopBackOff"),
    until("mcm_driver_stuck_leftovers"),
  ]);
  // The orphan's volume stays in error_deleting.
  cloud.fail("volume-delete", "off");

  await site.kube.patch("MachineClass", "hostless-1", { metadata: { annotations: { "mcm-driver.retry-now": "1" } } });
  await site.touchClass("hostless-2");
  await until("mcm_driver_resources_reused_total");
  await until("mcm_driver_held_creates_total");

  cloud.quota("volumes", cloud.inventory().volumes as number);
  await createUntil("small", "Running");

  const good = classFor(cloud.env, site.namespace);
  await site.applyClass({ ...good, name: "locked-out", secret: { ...good.secret, password: "outdated" } });
  await until("mcm_cloud_api_driver_requests_failed_total", "Unauthenticated");
}

async function expectAllToShow(prometheus: Prometheus, objects: KubeObject, namespace: string) {
  const dashboard = JSON.parse(objects.ConfigMap.data["mcm-driver.json"]);
  const unanswered = async () =>
    Object.entries(await runDashboard(dashboard, prometheus)).flatMap(([name, values]) => (values.length ? [] : name));
  await expect.poll(unanswered, PATIENCE).toEqual([]);
  await expect
    .poll(() => runDashboard(dashboard, prometheus), PATIENCE)
    .toMatchObject({
      $namespace: [namespace],
      $class: ["hostless-1", "hostless-2", "large", "locked-out", "small"],
      "Classes on hold A": [2],
      "Waiting Machines A": [2],
      "Kept disk space A": [GIB],
      "Stuck leftovers A": [1],
      "Unproven parts A": [1],
      "Servers on a fallback flavor A": [1],
    });
  expect(await runDashboard(dashboard, prometheus, { class: "small" })).toMatchObject({
    "Waiting Machines A": [0],
    "Holds A": [],
  });

  const active = async () => (await prometheus.ask("alerts")).alerts.map(({ labels }: KubeObject) => labels.alertname);
  await expect
    .poll(async () => (await active()).sort(), PATIENCE)
    .toEqual(["McmDriverLeftoverStuck", "McmDriverLeftoverUnproven", "McmDriverLoginRejected"]);
  const { expr } = objects.PrometheusRule.spec.groups[0].rules.find(({ alert }: KubeObject) => /LongHold/.test(alert));
  const later = await prometheus.query(expr, Date.now() + 31 * MINUTE);
  expect(later.map(({ metric }) => metric).sort((a, b) => `${a.class}`.localeCompare(`${b.class}`))).toEqual([
    { namespace, provider: "openstack", class: "hostless-1" },
    { namespace, provider: "openstack", class: "hostless-2" },
  ]);
}

it("passes the rules' own tests", async () => {
  expect(await run("promtool", ["test", "rules", "test/e2e/alerts.test.yaml"])).toContain("SUCCESS");
});

it("leads from each alert to a section of the runbook", async () => {
  const runbook = await read("docs/runbook.md");
  for (const { alert, annotations } of ALERTS) {
    expect(annotations.runbook).toBe(`docs/runbook.md#${alert.toLowerCase()}`);
    expect(runbook).toMatch(new RegExp(`^#+ ${alert}$`, "m"));
  }
});

it("renders nothing for monitoring unless asked, also with the values of an older release", async () => {
  for (const values of [{}, { monitoring: null }]) {
    expect(Object.keys(await render("any", values)).join()).not.toMatch(/PodMonitor|PrometheusRule|ConfigMap/);
  }
});

it("renders the plain files, with the rules narrowed to the release's namespace", async () => {
  const labelled = { enabled: true, labels: { release: "1" } };
  const prometheusRule = { ...labelled, alertLabels: { team: "a: b", severity: "page" } };
  const objects = await render("123", { monitoring: { podMonitor: labelled, prometheusRule, dashboard: labelled } });
  const { Deployment, PodMonitor, PrometheusRule, ConfigMap } = objects;
  for (const object of [PodMonitor, PrometheusRule, ConfigMap]) {
    expect(object.metadata).toMatchObject({ namespace: "123", labels: { release: "1" } });
  }
  expect(JSON.parse(ConfigMap.data["mcm-driver.json"])).toEqual(DASHBOARD);

  const { rules } = PrometheusRule.spec.groups[0];
  expect(rules).toEqual(
    ALERTS.map((rule) => ({ ...rule, expr: expect.any(String), labels: prometheusRule.alertLabels })),
  );
  for (const { expr } of rules) expect(expr).not.toMatch(/\bmcm_\w+\b(?!\{namespace="123")/);

  const pod = Deployment.spec.template;
  expect(pod.metadata.labels).toMatchObject(PodMonitor.spec.selector.matchLabels);
  expect(PodMonitor.spec.podMetricsEndpoints.map(({ port }: KubeObject) => port)).toEqual(
    pod.spec.containers.map(({ ports }: KubeObject) => ports[0].name),
  );
});

it("shows a bad day in every query and every alert, under the chart's scrape and under Gardener's", async (context) => {
  const simulated = await openSimulatedSite(context, "monitored");
  const { namespace } = simulated.site;
  await plantLeaks(simulated);
  const sidecar = await simulated.site.startSidecar({ args: ["--machine-safety-orphan-vms-period=1s"] });
  const { url } = sidecar;

  async function watch(endpoints: KubeObject[], { PrometheusRule }: KubeObject) {
    const labels = { namespace, pod: "mcm-1", job: "machine-controller-manager", endpoint: "providermetrics" };
    const scrapes = endpoints.map((endpoint) => ({ endpoint, url, labels }));
    const prometheus = await startPrometheus(scrapes, PrometheusRule.spec);
    context.onTestFinished(() => prometheus.close());
    return prometheus;
  }
  const forChart = await render(namespace, { monitoring: ALL_ON });
  const forShoot = await render(namespace, parse(await read("examples/gardener/monitoring-values.yaml")));
  const serviceMonitor = parse(await read("examples/gardener/servicemonitor.yaml"));
  const [plain, shoot] = await Promise.all([
    watch(forChart.PodMonitor.spec.podMetricsEndpoints.slice(1), forChart),
    watch([GARDENERS_ENDPOINT, ...serviceMonitor.spec.endpoints], forShoot),
  ]);

  await haveABadDay(simulated, sidecar);
  await expectAllToShow(plain, forChart, namespace);
  await expectAllToShow(shoot, forShoot, namespace);

  // Between them, Gardener's scrape and ours keep each series of the driver, and none twice.
  const series = '{__name__=~"mcm_(driver|cloud_api)_.+"}';
  const scrapesByName = async (prometheus: Prometheus) => {
    const result = await prometheus.query(`count by (__name__) (count by (__name__, endpoint) (${series}))`);
    return Object.fromEntries(result.map(({ metric, value }) => [metric.__name__, value[1]]));
  };
  expect(await scrapesByName(shoot)).toEqual(await scrapesByName(plain));
  expect(await shoot.query('up{job="machine-controller-manager"} == 1')).toHaveLength(2);
  for (const { labels } of (await shoot.ask("alerts")).alerts) expect(labels.visibility).toBe("operator");

  const page = await (await fetch(`${url}/metrics`)).text();
  const ours = page.match(/^(# \w+ )?mcm_(driver|cloud_api)_.*\n/gm) ?? [];
  expect(ours.join("")).toContain("# TYPE mcm_driver_kept_parts gauge");
  expect(lintMetrics(ours.join(""))).toBe("");
});

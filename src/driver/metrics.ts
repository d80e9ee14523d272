import Counter from "prom-client/lib/counter.js";
import Gauge from "prom-client/lib/gauge.js";
import Histogram from "prom-client/lib/histogram.js";
import Registry from "prom-client/lib/registry.js";
import type { Code } from "../kit/errors.js";
import type { Exchange } from "../support/http/client.js";

/** The `operation` label, as upstream's providers spell it. */
export type Operation =
  "create_machine" | "initialize_machine" | "delete_machine" | "get_machine_status" | "list_machine" | "get_volume_ids";

/** Prometheus's default buckets, which upstream uses, continued to the length of a create. */
const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];

/** A process has one standard error, so this counter is the process's. */
export const droppedLogLines: Counter = new Counter({
  name: "mcm_driver_dropped_log_lines_total",
  help: "Log lines that were dropped because nobody read standard error.",
  registers: [],
});

export interface Metrics {
  registry: Registry;
  cloudRequest(provider: string, exchange: Exchange): void;
  call(provider: string, operation: Operation, seconds: number, failure: Code | undefined): void;
  heldCreate(provider: string): void;
  reused(provider: string, resource: string): void;
  fellBack(provider: string, flavor: string): void;
}

/** What the gauges count: each function gives the provider of every such thing that exists now. */
export interface Census {
  heldClasses(): string[];
  unprovenParts(): string[];
}

/** Upstream's five series under upstream's names and labels, and ours. */
export function createMetrics(census: Census): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const counter = (name: string, help: string, ...labels: string[]): Counter =>
    new Counter({ name, help, labelNames: ["provider", ...labels], registers });
  const histogram = (name: string, help: string, label: string): Histogram =>
    new Histogram({ name, help, labelNames: ["provider", label], buckets: BUCKETS, registers });

  const requests = counter("mcm_cloud_api_requests_total", "Requests sent to the cloud, retries included.", "service");
  const failedRequests = counter(
    "mcm_cloud_api_requests_failed_total",
    "Requests with no answer, or with an error status other than 404.",
    "service",
  );
  const requestSeconds = histogram(
    "mcm_cloud_api_api_request_duration_seconds",
    "Duration of successful requests to the cloud.",
    "service",
  );
  const callSeconds = histogram(
    "mcm_cloud_api_driver_request_duration_seconds",
    "Duration of successful driver calls.",
    "operation",
  );
  const failedCalls = counter(
    "mcm_cloud_api_driver_requests_failed_total",
    "Driver calls that ended with an error code.",
    "operation",
    "error_code",
  );
  const heldCreates = counter("mcm_driver_held_creates_total", "Creates answered from a hold, with no cloud request.");
  const reused = counter(
    "mcm_driver_resources_reused_total",
    "Resources that an earlier attempt made and a later one used.",
    "resource",
  );
  const fallbacks = counter(
    "mcm_driver_fallback_flavors_total",
    "Servers that got a fallback flavor, since no host had room for their class's own.",
    "flavor",
  );
  /** A provider has its series, also at 0, from its first call of that kind on. */
  function gauge(name: string, help: string, count: () => string[]): Set<string> {
    const providers = new Set<string>();
    new Gauge({
      name,
      help,
      labelNames: ["provider"],
      registers,
      collect(): void {
        const all = count();
        for (const provider of providers) this.set({ provider }, all.filter((other) => other === provider).length);
      },
    });
    return providers;
  }
  const creating = gauge(
    "mcm_driver_classes_on_hold",
    "Classes whose Machines are waiting for capacity.",
    census.heldClasses,
  );
  const listing = gauge(
    "mcm_driver_unproven_parts",
    "Volumes and ports that have the cluster's marks and no server, and stay because nothing proves them unused.",
    census.unprovenParts,
  );
  registry.registerMetric(droppedLogLines);

  return {
    registry,
    cloudRequest(provider: string, { service, status, seconds }: Exchange): void {
      requests.inc({ provider, service });
      if (status === undefined || (status >= 400 && status !== 404)) failedRequests.inc({ provider, service });
      else requestSeconds.observe({ provider, service }, seconds);
    },
    call(provider: string, operation: Operation, seconds: number, failure: Code | undefined): void {
      if (operation === "create_machine") creating.add(provider);
      if (operation === "list_machine") listing.add(provider);
      if (failure) failedCalls.inc({ provider, operation, error_code: failure });
      else callSeconds.observe({ provider, operation }, seconds);
    },
    heldCreate: (provider: string): void => heldCreates.inc({ provider }),
    reused: (provider: string, resource: string): void => reused.inc({ provider, resource }),
    fellBack: (provider: string, flavor: string): void => fallbacks.inc({ provider, flavor }),
  };
}

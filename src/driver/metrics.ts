import Counter from "prom-client/lib/counter.js";
import Gauge from "prom-client/lib/gauge.js";
import Histogram from "prom-client/lib/histogram.js";
import Registry from "prom-client/lib/registry.js";
import type { Code } from "../kit/errors.js";
import type { Clock } from "../support/clock.js";
import type { Exchange } from "../support/http/client.js";
import { ClassMetrics } from "./class-metrics.js";
import type { CapacityHold } from "./hold.js";
import type { Leftovers } from "./leftovers.js";
import type { Sightings } from "./sightings.js";

/** The `operation` label, as upstream's providers spell it. */
export type Operation =
  "create_machine" | "initialize_machine" | "delete_machine" | "get_machine_status" | "list_machine" | "get_volume_ids";

/** Prometheus's default buckets, which upstream uses, continued to the length of a create. */
const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];

/** This counter is global and not per driver, because a process has only one standard error. */
export const droppedLogLines: Counter = new Counter({
  name: "mcm_driver_dropped_log_lines_total",
  help: "Log lines that were dropped because nobody read standard error.",
  registers: [],
});

export interface Metrics {
  registry: Registry;
  cloudRequest(provider: string, exchange: Exchange): void;
  call(provider: string, operation: Operation, seconds: number, failure: Code | undefined): void;
  classes: ClassMetrics;
}

/** Creates the driver's metrics. Five of them have the names and labels that Gardener's own providers use. */
export function createMetrics(clock: Clock, hold: CapacityHold, leftovers: Leftovers): Metrics {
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
  const classes = new ClassMetrics(registry, clock, hold);

  /**
   * The providers that have served a list, and so have the two gauges below, even at 0. The gauges have no class label,
   * because a leftover belongs to the cluster and not to one class.
   */
  const listing = new Set<string>();
  const gauge = (name: string, help: string, sightings: Sightings): Gauge =>
    new Gauge({
      name,
      help,
      labelNames: ["provider"],
      registers,
      collect(): void {
        for (const provider of listing) this.set({ provider }, sightings.count(provider));
      },
    });
  gauge(
    "mcm_driver_unproven_parts",
    "The cluster's volumes and ports without a server that stay because the driver cannot show they are unused.",
    leftovers.unproven,
  );
  gauge(
    "mcm_driver_stuck_leftovers",
    "Servers and leftovers (resources without a server) that MCM's orphan collector has failed to delete.",
    leftovers.stuck,
  );
  registry.registerMetric(droppedLogLines);

  return {
    registry,
    classes,
    cloudRequest(provider: string, { service, status, seconds }: Exchange): void {
      requests.inc({ provider, service });
      if (status === undefined || (status >= 400 && status !== 404)) failedRequests.inc({ provider, service });
      else requestSeconds.observe({ provider, service }, seconds);
    },
    call(provider: string, operation: Operation, seconds: number, failure: Code | undefined): void {
      if (operation === "list_machine") listing.add(provider);
      if (failure) failedCalls.inc({ provider, operation, error_code: failure });
      else callSeconds.observe({ provider, operation }, seconds);
    },
  };
}

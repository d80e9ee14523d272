import { createMetrics } from "../../src/driver/metrics.js";
import { code, page, table } from "./markdown.js";

export function metricsPage(): string {
  const rows = createMetrics({ heldClasses: () => [], unprovenParts: () => [] })
    .registry.getMetricsAsArray()
    .map((metric) => {
      // prom-client keeps the label names on the metric, and leaves them out of its type.
      const { labelNames } = metric as unknown as { labelNames: string[] };
      return [code(metric.name), String(metric.type), labelNames.map(code).join(", "), metric.help];
    });
  return page(
    "Metrics",
    "The driver's series, at `/metrics` of the sidecar and of `serve --metrics-listen`. Those that start with `mcm_cloud_api_` have upstream's names and labels.",
    table(["Name", "Type", "Labels", "Meaning"], rows),
  );
}

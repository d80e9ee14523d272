import { CapacityHold } from "../../src/driver/hold.js";
import { Leftovers } from "../../src/driver/leftovers.js";
import { createMetrics } from "../../src/driver/metrics.js";
import { systemClock } from "../../src/support/clock.js";
import { code, page, table } from "./markdown.js";

export function metricsPage(): string {
  const rows = createMetrics(systemClock, new CapacityHold(), new Leftovers(systemClock))
    .registry.getMetricsAsArray()
    .map((metric) => {
      // prom-client keeps the label names on the metric, and leaves them out of its type.
      const { labelNames } = metric as unknown as { labelNames: string[] };
      return [code(metric.name), String(metric.type), labelNames.map(code).join(", "), metric.help];
    });
  return page(
    "Metrics",
    "The driver exports these Prometheus metrics at `/metrics` of the sidecar, and of `serve --metrics-listen`. Those that start with `mcm_cloud_api_` have the same names and labels as in Gardener's own provider sidecars. Most others describe the [capacity hold](../capacity.md), in which the driver pauses creates for a MachineClass because the cloud is out of capacity. In the sidecar, a class's series disappear when the class is deleted. Under `serve`, they disappear 3 hours after the class's last call.",
    table(["Name", "Type", "Labels", "Meaning"], rows),
  );
}

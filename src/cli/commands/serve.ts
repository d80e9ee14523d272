import type { Command } from "commander";
import type { ServeOptions } from "../network/serve.js";
import { addTlsOptions, logLevelOption, periodOption } from "../options.js";
import { examples } from "../usage.js";

export function addServeCommand(program: Command): void {
  const command = program
    .command("serve")
    .description("Run the driver as a gRPC server.")
    .requiredOption(
      "--listen <address>",
      "where to listen: unix:PATH, HOST:PORT or fd:N (an inherited socket); port 0 picks a free port; " +
        "a host other than loopback needs mutual TLS",
    )
    .addOption(periodOption())
    .option("--metrics-listen <address>", "serve /metrics and /healthz at HOST:PORT, or at :PORT on every interface")
    .addOption(logLevelOption("info"));
  addTlsOptions(command, "client")
    .addHelpText(
      "after",
      examples(
        "serve --listen unix:driver.sock",
        "serve --listen 127.0.0.1:50051 --resource-exhausted-retry 30m --metrics-listen 127.0.0.1:10259",
      ),
    )
    .action(async (options: ServeOptions) => (await import("../network/serve.js")).serve(options));
}

import type { Command } from "commander";
import type { HoldsOptions } from "../holds/holds.js";
import { outputOption } from "../options.js";
import { examples } from "../usage.js";

export function addHoldsCommand(program: Command): void {
  program
    .command("holds")
    .description("Show the MachineClasses that are on hold (waiting for capacity), from a running driver's metrics.")
    .option("--metrics <address>", "read the metrics from HOST:PORT or a URL, instead of standard input")
    .option("--all", "also show the classes that are not on hold")
    .addOption(outputOption())
    .addHelpText(
      "after",
      examples("holds --metrics localhost:10259", "holds --metrics http://10.0.0.7:10259/metrics --all -o json"),
    )
    .action(async (options: HoldsOptions) => (await import("../holds/holds.js")).showHolds(options));
}

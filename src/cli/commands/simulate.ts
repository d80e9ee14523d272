import type { Command } from "commander";
import type { SimulateOptions } from "../demo/simulate.js";
import { simulators } from "../registry.js";
import { examples } from "../usage.js";

export function addSimulateCommand(program: Command): void {
  program
    .command("simulate")
    .description("Run a simulated cloud on loopback until Ctrl-C, and write a MachineClass and Secret that use it.")
    .argument("<provider>", `the cloud to simulate: ${Object.keys(simulators).join(", ")}`)
    .requiredOption(
      "--write <file>",
      "where to write the manifests: a new file, or an unedited one from an earlier run; - is standard output",
    )
    .option("--port <number>", "the port on 127.0.0.1 (default: any free one)")
    .option("--full-for <duration>", "be out of capacity for this long after the start, such as 90s")
    .option("--log-requests", "print each request on standard error")
    .addHelpText(
      "after",
      examples("simulate openstack --write class.yaml", "simulate openstack --write class.yaml --full-for 2m"),
    )
    .action(async (provider: string, options: SimulateOptions) =>
      (await import("../demo/simulate.js")).simulate(provider, options),
    );
}

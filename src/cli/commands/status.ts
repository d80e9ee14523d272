import type { Command } from "commander";
import { addCallOptions, type CallOptions } from "../options.js";
import { examples } from "../usage.js";

export function addStatusCommand(program: Command): void {
  addCallOptions(program.command("status"))
    .description("Show a machine's provider ID, node name and addresses. Fails unless it is fully provisioned.")
    .argument("<name>", "the machine's name")
    .option("--provider-id <id>", "find the machine by its provider ID")
    .addHelpText("after", examples("status worker-1 -f class.yaml"))
    .action(async (name: string, options: CallOptions) =>
      (await import("../calls/machines.js")).showStatus(name, options),
    );
}

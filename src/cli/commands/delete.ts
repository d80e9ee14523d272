import type { Command } from "commander";
import { addCallOptions, type CallOptions, yesOption } from "../options.js";
import { examples } from "../usage.js";

export function addDeleteCommand(program: Command): void {
  addCallOptions(program.command("delete"))
    .description("Delete machines and their cloud resources, and wait until they are gone. No node is drained.")
    .argument("<name...>", "the machines' names")
    .option("--provider-id <id>", "delete only the server or leftover with this provider ID, as list prints it")
    .option("--dry-run", "show what would be deleted and what would stay, without changing anything")
    .addOption(yesOption())
    .addHelpText("after", examples("delete worker-1 worker-2 -f class.yaml", "delete worker-1 -f class.yaml --dry-run"))
    .action(async (names: string[], options: CallOptions) =>
      (await import("../calls/machines.js")).deleteMachines(names, options),
    );
}

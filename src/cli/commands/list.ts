import type { Command } from "commander";
import { addCallOptions, type CallOptions } from "../options.js";
import { examples } from "../usage.js";

export function addListCommand(program: Command): void {
  addCallOptions(program.command("list"))
    .description(
      "List the machines that have a MachineClass's ownership tags, and leftovers (cloud resources with no server).",
    )
    .addHelpText("after", examples("list -f class.yaml", "list -f class.yaml --os-cloud production -o json"))
    .action(async (options: CallOptions) => (await import("../calls/list.js")).listMachines(options));
}

import type { Command } from "commander";
import { addCallOptions, type CallOptions } from "../options.js";
import { examples } from "../usage.js";

export function addListCommand(program: Command): void {
  addCallOptions(program.command("list"))
    .description("List the machines that carry the class's ownership marks, and leftovers without a server.")
    .addHelpText("after", examples("list -f class.yaml", "list -f class.yaml --os-cloud production -o json"))
    .action(async (options: CallOptions) => (await import("../calls/list.js")).listMachines(options));
}

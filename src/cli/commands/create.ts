import type { Command } from "commander";
import { addCallOptions, type CallOptions, userDataOption, yesOption } from "../options.js";
import { examples } from "../usage.js";

export function addCreateCommand(program: Command): void {
  addCallOptions(program.command("create"))
    .description("Create machines, or resume an interrupted create, and wait until they are running.")
    .argument("<name...>", "the machines' names")
    .addOption(userDataOption())
    .addOption(yesOption())
    .addHelpText(
      "after",
      examples("create worker-1 worker-2 -f class.yaml", "create worker-1 -f class.yaml -f secret.yaml -o json"),
    )
    .action(async (names: string[], options: CallOptions) =>
      (await import("../calls/machines.js")).createMachines(names, options),
    );
}

import type { Command } from "commander";
import type { CheckOptions } from "../check/check.js";
import { addClassOptions, periodOption, userDataOption } from "../options.js";
import { examples } from "../usage.js";

export function addCheckCommand(program: Command): void {
  addClassOptions(program.command("check"))
    .description(
      "Validate MachineClasses and their Secrets, show the settings that apply, and test them against the cloud. " +
        "It changes nothing.",
    )
    .option("--offline", "only validate the files, without contacting the cloud")
    .addOption(userDataOption())
    .addOption(periodOption())
    .addHelpText("after", examples("check -f class.yaml", "check -f class.yaml -f secret.yaml --offline -o json"))
    .action(async (options: CheckOptions) => (await import("../check/check.js")).checkClasses(options));
}

import type { Command } from "commander";
import type { AuditOptions } from "../audit/audit.js";
import { addClassOptions } from "../options.js";
import { examples } from "../usage.js";

export function addAuditCommand(program: Command): void {
  addClassOptions(program.command("audit"))
    .description(
      "Show what the classes have in their clouds, what has leaked, and what the sweep will take. It only reads. " +
        "Give it the namespace's Machines too.",
    )
    .option("--zero-machines", "where the files hold no Machine of a namespace, take it that there is none")
    .addHelpText("after", examples("audit -f class.yaml", "audit -f class.yaml -f machines.yaml -o json"))
    .action(async (options: AuditOptions) => (await import("../audit/audit.js")).auditClasses(options));
}

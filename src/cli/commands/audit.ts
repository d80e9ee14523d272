import type { Command } from "commander";
import type { AuditOptions } from "../audit/audit.js";
import { addClassOptions } from "../options.js";
import { examples } from "../usage.js";

export function addAuditCommand(program: Command): void {
  addClassOptions(program.command("audit"))
    .description(
      "List the cloud resources of MachineClasses, and show which have leaked and which MCM's orphan collector will " +
        "delete. It changes nothing. Pass the namespace's Machines with -f too.",
    )
    .option("--zero-machines", "assume that a namespace has no Machines if the files hold none for it")
    .addHelpText("after", examples("audit -f class.yaml", "audit -f class.yaml -f machines.yaml -o json"))
    .action(async (options: AuditOptions) => (await import("../audit/audit.js")).auditClasses(options));
}

import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addAuditCommand } from "./commands/audit.js";
import { addCheckCommand } from "./commands/check.js";
import { addCreateCommand } from "./commands/create.js";
import { addDeleteCommand } from "./commands/delete.js";
import { addDemoCommand } from "./commands/demo.js";
import { addHoldsCommand } from "./commands/holds.js";
import { addImagesCommand } from "./commands/images.js";
import { addListCommand } from "./commands/list.js";
import { addSchemaCommand } from "./commands/schema.js";
import { addServeCommand } from "./commands/serve.js";
import { addSimulateCommand } from "./commands/simulate.js";
import { addStatusCommand } from "./commands/status.js";
import { examples } from "./usage.js";

/** Every command. Each imports its work when it runs, so that `serve` carries none of the others in memory. */
export function createProgram(): Command {
  const program = new Command("mcm-driver")
    .description("One provider driver for Gardener's machine-controller-manager.")
    .version(manifest.version)
    .exitOverride()
    .addHelpText("after", examples("demo", "check -f class.yaml", "create worker-1 -f class.yaml"));
  addDemoCommand(program);
  addCheckCommand(program);
  addAuditCommand(program);
  addCreateCommand(program);
  addStatusCommand(program);
  addListCommand(program);
  addDeleteCommand(program);
  addHoldsCommand(program);
  addServeCommand(program);
  addSimulateCommand(program);
  addSchemaCommand(program);
  addImagesCommand(program);
  return program;
}

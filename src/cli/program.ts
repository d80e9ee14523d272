import { delimiter } from "node:path";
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
import { collect } from "./options.js";
import { examples, UsageError } from "./usage.js";

const MODULES_VARIABLE = "MCM_DRIVER_PROVIDER_MODULES";

/** Every command. Each imports its work when it runs, so that `serve` carries none of the others in memory. */
export function createProgram(): Command {
  const program = new Command("mcm-driver")
    .description("One provider driver for Gardener's machine-controller-manager.")
    .version(manifest.version)
    .option(
      "--provider-module <path>",
      `load a provider of your own from this JavaScript file; repeatable; adds to those in ${MODULES_VARIABLE}, a list like PATH`,
      collect,
    )
    .hook("preAction", loadProviderModules)
    .configureHelp({ showGlobalOptions: true })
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

async function loadProviderModules(program: Command): Promise<void> {
  const { providerModule = [] } = program.opts<{ providerModule?: string[] }>();
  if (providerModule.includes("")) throw new UsageError("--provider-module must not be empty");
  const paths = [...(process.env[MODULES_VARIABLE] ?? "").split(delimiter).filter(Boolean), ...providerModule];
  if (paths.length > 0) await (await import("./provider-modules.js")).addProviderModules(paths);
}

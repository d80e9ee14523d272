import type { Command } from "commander";
import { examples } from "../usage.js";

export function addSchemaCommand(program: Command): void {
  program
    .command("schema")
    .description("Print a provider's providerSpec as JSON Schema.")
    .argument("<provider>", "the provider's name as in a MachineClass, in any letter case")
    .addHelpText("after", examples("schema openstack"))
    .action(async (provider: string) => (await import("../schema.js")).printSchema(provider));
}

import type { Argument, Command, Option } from "commander";
import { createProgram } from "../../src/cli/program.js";
import { code, page, table } from "./markdown.js";

export function commandsPage(): string {
  const program = createProgram();
  return page(
    "Commands and flags",
    "[The command line](../cli.md) explains files, credentials, output and exit status.",
    "## Every command",
    flagTable(program),
    ...program.commands.flatMap(section),
  );
}

function section(command: Command): string[] {
  const usage = command.createHelp().commandUsage(command);
  return [`## ${command.name()}`, code(usage), command.description(), flagTable(command)];
}

function flagTable(command: Command): string {
  const help = command.createHelp();
  const argumentRow = (one: Argument): string[] => [code(one.name()), help.argumentDescription(one)];
  const optionRow = (one: Option): string[] => [
    code(one.flags),
    (one.mandatory ? "required: " : "") + help.optionDescription(one),
  ];
  const rows = [...command.registeredArguments.map(argumentRow), ...command.options.map(optionRow)];
  return table(["Argument or flag", "Meaning"], rows);
}

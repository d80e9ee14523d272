import type { Command } from "commander";
import { simulators } from "../registry.js";
import { examples } from "../usage.js";

export function addDemoCommand(program: Command): void {
  program
    .command("demo")
    .description("Watch the driver ride out a shortage of capacity on an embedded simulator. It needs no cloud.")
    .argument("[provider]", `the cloud to simulate: ${Object.keys(simulators).join(", ")}`, "openstack")
    .addHelpText("after", examples("demo", "demo openstack"))
    .action(async (provider: string) => (await import("../demo/demo.js")).runDemo(provider));
}

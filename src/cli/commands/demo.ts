import type { Command } from "commander";
import { simulators } from "../registry.js";
import { examples } from "../usage.js";

export function addDemoCommand(program: Command): void {
  program
    .command("demo")
    .description("Show how the driver handles a cloud that is out of capacity. It uses a built-in simulator.")
    .argument("[provider]", `the cloud to simulate: ${Object.keys(simulators).join(", ")}`, "openstack")
    .addHelpText("after", examples("demo", "demo openstack"))
    .action(async (provider: string) => (await import("../demo/demo.js")).runDemo(provider));
}

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const FOLDER = join(import.meta.dirname, "../../examples");

export function example(file: string): string {
  return readFileSync(join(FOLDER, file), "utf8");
}

/** The files under examples/ that hold a MachineClass of a built-in provider. */
export const CLASS_EXAMPLES = readdirSync(FOLDER, { recursive: true, encoding: "utf8" }).filter(
  (file) => file.endsWith(".yaml") && !file.startsWith("provider/") && /^kind: MachineClass$/m.test(example(file)),
);

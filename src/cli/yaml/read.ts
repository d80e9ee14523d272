import { labelOf, readText } from "../files.js";
import type { Located } from "./located.js";
import { parseYaml } from "./parse.js";

/** The documents of a YAML or JSON file, or of standard input for `-`. */
export async function readYaml(file: string): Promise<Located[]> {
  return parseYaml(await readText(file), labelOf(file));
}

import { labelOf, readText } from "../files.js";
import type { Located } from "./located.js";
import { parseYaml } from "./parse.js";

/** The documents of a YAML or JSON file, or of standard input for `-`. */
export async function readYaml(file: string): Promise<Located[]> {
  // YAML knows three line breaks, and the library only two.
  return parseYaml((await readText(file)).replace(/\r\n?/g, "\n"), labelOf(file));
}

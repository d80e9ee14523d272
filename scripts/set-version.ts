/**
 * Writes a new version into the chart and the changelog. `npm version` runs it twice: with `--check` before npm has
 * changed anything, when it only fails if it could not do its work, and then without.
 */
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { VERSIONED_FILES } from "./release/version.js";

const version = process.env.npm_new_version;
try {
  if (!version) throw new Error("run `npm version VERSION`, which calls this script");
  for (const [file, withVersion] of Object.entries(VERSIONED_FILES)) {
    const path = join(import.meta.dirname, "..", file);
    const text = withVersion(await readFile(path, "utf8"), version);
    if (!process.argv.includes("--check")) await writeFile(path, text);
  }
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}

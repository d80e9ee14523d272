import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const HELP = `"The vendors' schemas" in docs/development.md explains how to get it`;

/** Parses one of the vendors' schemas. A schema that is missing is an error, so that no check is skipped unnoticed. */
export function readSchema(path: string) {
  const folder = process.env.MCM_DRIVER_SCHEMAS;
  if (!folder) throw new Error(`MCM_DRIVER_SCHEMAS must name the folder that has ${path}. ${HELP}`);
  const file = join(folder, path);
  if (!existsSync(file)) throw new Error(`${file} is missing. ${HELP}`);
  return JSON.parse(readFileSync(file, "utf8"));
}

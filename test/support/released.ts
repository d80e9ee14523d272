/** The release whose interfaces and stored forms must keep working, from the project's own history. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll } from "vitest";
import type { RunningDriver } from "../../src/conformance/driver.js";
import type { createDriver } from "../../src/driver/driver.js";
import type { ProviderEntry } from "../../src/kit/module.js";

/** Format version 1. */
export const RELEASED = "d4c348c";

const ROOT = join(import.meta.dirname, "../..");

/** Call it at the top of a test file. Returns a folder with that commit's files, which runs on today's packages. */
export function checkOutReleased(): string {
  const folder = mkdtempSync(join(tmpdir(), "released-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  execFileSync("git", ["archive", `--output=${join(folder, "tree.tar")}`, RELEASED], { cwd: ROOT });
  execFileSync("tar", ["-xf", "tree.tar"], { cwd: folder });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return folder;
}

/** Returns the entry file of the released command. */
export function buildReleasedCommand(folder: string): string {
  execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts"], { cwd: folder });
  return join(folder, "dist/mcm-driver.js");
}

export interface TableRow {
  /** The heading above the table. */
  section: string;
  /** By the column's title. */
  cells: Record<string, string>;
  /** The first cell. */
  key: string;
}

/** The rows of every table in a page of the manual. */
export function tableRows(folder: string, page: string): TableRow[] {
  const rows: TableRow[] = [];
  let section = "";
  for (const block of readFileSync(join(folder, page), "utf8").trim().split("\n\n")) {
    if (block.startsWith("## ")) section = block.slice(3);
    if (!block.startsWith("| ")) continue;
    const [titles = [], , ...lines] = block.split("\n").map((line) => line.split(/ ?(?<!\\)\| ?/).slice(1, -1));
    for (const line of lines) {
      rows.push({
        section,
        key: line[0] ?? "",
        cells: Object.fromEntries(titles.map((one, at) => [one, line[at] ?? ""])),
      });
    }
  }
  if (rows.length === 0) throw new Error(`${page} has no table`);
  return rows;
}

export interface ReleasedDriver {
  providers: ProviderEntry[];
  /** It has error classes of its own, so it needs its own gRPC server and transport too. */
  startDriver: (options: Omit<Parameters<typeof createDriver>[0], "log">) => Promise<RunningDriver>;
}

export async function loadReleasedDriver(folder: string): Promise<ReleasedDriver> {
  const contents = 'export { providers } from "./src/cli/registry.js"; export * from "./test/conformance/driver.js";';
  const outfile = join(folder, "driver.cjs");
  await build({ stdin: { contents, resolveDir: folder }, outfile, bundle: true, platform: "node", logLevel: "error" });
  return createRequire(import.meta.url)(outfile);
}

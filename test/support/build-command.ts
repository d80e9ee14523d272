import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { bundle } from "../../scripts/bundle.js";

declare module "vitest" {
  interface ProvidedContext {
    /** Path of the `mcm-driver` command, bundled from the source under test. Run it with `process.execPath`. */
    command: string;
  }
}

export default async function setup(project: TestProject) {
  const folder = await mkdtemp(join(tmpdir(), "mcm-driver-"));
  project.provide("command", await bundle(folder));
  return () => rm(folder, { recursive: true, force: true });
}
